"""The program behind `benches/run`."""
