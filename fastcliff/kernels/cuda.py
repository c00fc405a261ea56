"""The driver for NVIDIA GPUs: one run per thread, from the same parts as on the CPU."""

from functools import cache
from typing import Any

from numba import cuda, types
from numba.extending import intrinsic

from fastcliff.jit import struct
from fastcliff.jit.cache import build, renamed
from fastcliff.jit.struct import View, advanced, on_stack
from fastcliff.jit.threads import report, stopped
from fastcliff.jit.vector import I64, Pointer
from fastcliff.kernels.episodes import assign_slot, by_steps, turn_over
from fastcliff.kernels.policy import act
from fastcliff.kernels.state import How, Job, Run
from fastcliff.kernels.world import count, move

_JOB, _RUN = View(Job), View(Run)
_WORDS = types.UniTuple(types.int64, struct.dtype(Job).itemsize // 8)
SIGNATURE = types.void(_WORDS)


@cache
def kernel(how: How, shared: bool, cached: bool) -> Any:
    """The kernel, with each run's table in shared memory or else in the device's own."""
    variant = f"{how}_{shared}" if cached else None
    # Link-time optimisation would fuse again.
    return build(cuda.jit(renamed(source(how, shared), variant), lto=False), SIGNATURE, variant)


def source(how: How, shared: bool) -> Any:
    """Its argument is the `Job` itself, which then costs no registers."""

    def train(words: tuple[int, ...]) -> None:
        _never_fuse()
        job, run = on_stack(_JOB), on_stack(_RUN)
        _unpack(job, words)
        run.index = cuda.grid(1)
        assign_slot(run, job, run.index)
        if shared:
            own = cuda.threadIdx.x * job.table_size
            job.visits = advanced(job.visits, run.table - own)
            job.q, run.table = _data(cuda.shared.array(0, types.float64)), own
        ended, steps, episodes = True, 0, 0
        while True:
            if ended:
                episodes += run.length > 0
                if not turn_over(run, job, how):
                    break
            # An episode's first choice takes a turn of its own, with the warp's other choices.
            moves, ended = not (ended and how.chooses_first), False
            if not how.chooses_first:
                act(run, job, how)
            if moves:
                move(run, job, how)
                ended, steps = count(run, job, how), steps + 1
            if how.chooses_first:
                act(run, job, how)
            if moves:
                how.learn(run, job, how)
            if steps == 2**13:
                report(job.monitor, steps, steps if by_steps(job) else episodes)
                steps = episodes = 0
                if stopped(job.monitor):
                    break
        report(job.monitor, steps, steps if by_steps(job) else episodes)

    return train


@intrinsic
def _never_fuse(typing: Any) -> Any:
    """A fused multiply-add changes the last bit. numba-cuda does not pass `fma=False` on."""

    def codegen(context: Any, *_: Any) -> None:
        context.active_code_library._nvvm_options["fma"] = 0

    return types.void(), codegen


@intrinsic
def _unpack(typing: Any, record: Any, words: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for slot in range(words.count):
            builder.store(builder.extract_value(args[1], slot), builder.gep(args[0], [I64(slot)]))

    return types.void(record, words), codegen


@intrinsic
def _data(typing: Any, array: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return Pointer(array.dtype)(array), codegen
