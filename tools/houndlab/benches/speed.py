"""How long each feature takes, through the interface that users call."""

from houndlab.benches import Options, Report
from houndlab.cycle_timing import auto_cycle_ms, paper_cycle_ms, reference_cycle_ms
from houndlab.scenarios import demo_scenario


def run(options: Options) -> Report:
    seeds = range(options.seed * 10_000, options.seed * 10_000 + (options.count or 10))
    paper_cycle_ms(seeds[:1])  # loads the kernels; `auto_cycle_ms` loads its own while it records
    cgr_ms, numpy_ms = paper_cycle_ms(seeds), reference_cycle_ms(seeds[:3])
    return Report(
        {
            "cgr_cycle_ms": cgr_ms,
            "numpy_cycle_ms": numpy_ms,
            "speedup": numpy_ms / cgr_ms,
            "auto_cycle_ms": auto_cycle_ms([demo_scenario(seed) for seed in seeds]),
        }
    )
