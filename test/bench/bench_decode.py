"""The decoder alone, on a typical mix of calls."""
from harness import BUILD, run
from harness.bench import report


def main() -> None:
    for form, target in (("text", 1.5), ("json", None)):
        rate = float(run(BUILD / "test/decode_speed", form, 5_000_000).stdout)
        report(f"lines decoded and formatted per CPU-second, {form}", rate / 1e6, "M", at_least=target)
