"""The lab: joins station, firmware and simulated world for demos, studies and benchmarks."""
