"""Sets a run's memory up, and copies out what results need. None of it depends on the agent."""

import math
from typing import Any

from fastcliff.jit.functions import inline, outline
from fastcliff.jit.generator import reseed
from fastcliff.jit.hints import rarely
from fastcliff.jit.memory import address_of, as_words
from fastcliff.jit.struct import advanced, copy, get_word, set_word
from fastcliff.jit.words import as_real, signed, unsigned
from fastcliff.kernels.records import FIRST_SETTING, RECENT, Job, Run


@inline
def assign_slot(run: Run, job: Job, slot: int, words: int, tables: int) -> None:
    """Give an empty lane its share of the working memory. Even an idle lane stays within it."""
    run.slot, run.recent = slot, advanced(job.recent, slot * 2 * RECENT)
    run.table = run.here = run.aim = run.taken = slot * job.tables[0].stride
    load_settings(run, job, 0, words)
    for number in range(2, tables):
        set_word(run, FIRST_SETTING + words + number, address_of(_table(run, job, number)))


@inline
def load_settings(run: Run, job: Job, setting: int, words: int) -> Any:
    """Return the tables' fills. `words` is a constant, so that a GPU keeps `run` in registers."""
    values = advanced(job.settings, setting * (words + job.table_count))
    for word in range(words):
        set_word(run, FIRST_SETTING + word, values[word])
    return advanced(values, words)


@inline
def _table(run: Run, job: Job, number: int) -> Any:
    """This run's part of a table. A GPU may keep `q` in other memory than the rest."""
    if number == 0:
        return advanced(as_words(job.q), run.table)
    return advanced(job.tables[number].data, run.slot * job.tables[number].stride)


@outline
def start_run(run: Run, job: Job, words: int) -> None:
    rarely()
    fills = load_settings(run, job, job.setting_of[run.index], words)
    reseed(run.rng, job.seeds[run.index], job.agent_stream)
    for number in range(job.table_count):
        table, items, fill = job.tables[number], _table(run, job, number), fills[number]
        for item in range(table.cleared):
            items[item] = fill
        for item in range(table.copied):
            items[item] = table.pattern[run.index * table.pattern_stride + item]
    tally = run.tally
    tally.episodes = tally.steps = tally.truncated = tally.diverged = tally.tried = 0
    tally.total = tally.reward = run.bin_total = tally.final_return = tally.final_length = 0.0
    run.bin_episodes = run.bin_length = run.length = run.reported = run.checkpoint = 0
    run.bin, run.problem = run.index * job.bins, job.problems[run.index] * job.world.cells
    run.alpha, run.epsilon = run.first_alpha, run.first_epsilon
    _await_checkpoint(run, job)


@inline
def _await_checkpoint(run: Run, job: Job) -> None:
    point = job.checkpoints[min(run.checkpoint, job.checkpoint_count - 1)]
    run.pause_episodes = job.episodes if job.steps < job.episodes else point
    run.pause_steps = point if job.steps < job.episodes else job.steps


@inline
def add_to_recent(run: Run, total: float, length: int) -> None:
    place = 2 * signed(unsigned(run.tally.episodes) % unsigned(RECENT))
    run.recent[place], run.recent[place + 1] = total, length


@inline
def add_to_curve(run: Run, job: Job, total: float, length: int) -> None:
    total, length = run.bin_total + total, run.bin_length + length
    job.returns[run.bin], job.lengths[run.bin] = total, length
    run.bin_episodes += 1
    if run.bin_episodes == job.bin:
        run.bin += 1
        run.bin_episodes, total, length = 0, 0.0, 0
    run.bin_total, run.bin_length = total, length


@inline
def take_checkpoint(run: Run, job: Job, words: int, steps: int, reward: float) -> None:
    """`steps` and `reward` are those of an episode that is under way."""
    stored = job.tallies[run.index * job.checkpoint_count + run.checkpoint]
    copy(stored, run.tally)
    stored.steps += steps
    stored.reward += reward
    for number in range(job.table_count):
        table, items = job.tables[number], _table(run, job, number)
        row = _row(run, job, table.copies)
        if row >= 0:
            kept = advanced(table.kept, row * table.size)
            for item in range(table.size):
                kept[item] = items[item]
    row = _row(run, job, job.word_copies)
    if row >= 0:
        for word in range(words):
            job.kept_words[row * words + word] = get_word(run, FIRST_SETTING + word)
    run.checkpoint += 1
    _await_checkpoint(run, job)


@inline
def _row(run: Run, job: Job, copies: int) -> int:
    """Where this checkpoint goes in an array that has the last `copies` of each run's; or -1."""
    place = run.checkpoint - (job.checkpoint_count - copies)
    return run.index * copies + place if place >= 0 else -1


@inline
def finish_run(run: Run, job: Job, has_own_values: bool) -> None:
    tally = run.tally
    recent = min(tally.episodes, RECENT)
    total = length = 0.0
    for episode in range(tally.episodes - recent, tally.episodes):
        total += run.recent[2 * (episode % RECENT)]
        length += run.recent[2 * (episode % RECENT) + 1]
    tally.final_return, tally.final_length = total / recent, length / recent
    q, visits, values = _table(run, job, 0), _table(run, job, 1), _table(run, job, 3)
    tried, overflowed = 0, int(not math.isfinite(tally.reward))
    for cell in range(job.world.cells):
        tried += visits[cell] > 0
        overflowed += not math.isfinite(as_real(q[cell]))
    for state in range(job.world.states if has_own_values else 0):
        overflowed += not math.isfinite(as_real(values[state]))
    tally.tried, tally.diverged = tried, overflowed
