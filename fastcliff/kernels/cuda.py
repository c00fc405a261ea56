"""The driver for NVIDIA GPUs: one run per thread, from the same parts as on the CPU."""

from functools import cache
from typing import Any

from numba import cuda, types
from numba.extending import intrinsic

from fastcliff.jit import struct
from fastcliff.jit.cache import build, renamed
from fastcliff.jit.memory import Pointer
from fastcliff.jit.struct import View, advanced, on_stack
from fastcliff.jit.threads import claim, report, stopped
from fastcliff.jit.vector import I64
from fastcliff.kernels.episodes import assign_slot, by_steps, step, turn_over
from fastcliff.kernels.parts import How
from fastcliff.kernels.state import Job, Run

_JOB, _RUN = View(Job), View(Run)
_WORDS = types.UniTuple(types.int64, struct.dtype(Job).itemsize // 8)
SIGNATURE = types.void(_WORDS)


@cache
def kernel(how: How, shared: bool, cached: bool) -> Any:
    """The kernel, with each run's values in shared memory or else in the device's own."""
    variant = f"{how}_{shared}" if cached else None
    # Link-time optimisation would fuse again, and the decorator's other form ignores `lto`.
    return build(cuda.jit(renamed(source(how, shared), variant), lto=False), SIGNATURE, variant)


def source(how: How, shared: bool) -> Any:
    """The kernel's argument is the `Job` itself, which then costs no registers."""

    def train(words: tuple[int, ...]) -> None:
        _never_fuse()
        job, run = on_stack(_JOB), on_stack(_RUN)
        _unpack(job, words)
        assign_slot(run, job, cuda.grid(1))
        if shared:
            own = cuda.threadIdx.x * job.table_size
            job.visits = advanced(job.visits, run.table - own)
            job.q, run.table = _data(cuda.shared.array(0, types.float64)), own
        run.index, steps, episodes = claim(job.next_run), 0, 0
        ended = True
        while not stopped(job.monitor):
            for _ in range(2**11):
                if ended:
                    steps, episodes = steps + run.length, episodes + (run.length > 0)
                    if not turn_over(run, job, how):
                        report(job.monitor, steps, steps if by_steps(job) else episodes)
                        return
                # A whole warp waits while one thread turns over, so that comes every fourth step.
                # As a loop, these would let the warp's threads drift apart.
                ended = step(run, job, how) or step(run, job, how)
                ended = ended or step(run, job, how) or step(run, job, how)
            report(job.monitor, steps, steps if by_steps(job) else episodes)
            steps = episodes = 0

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
