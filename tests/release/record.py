"""Record what the imported pdprof gives a release's program: `python -m tests.release.record v0_1_0`."""

import importlib
import json
import sys
from pathlib import Path

import xarray as xr

import pdprof
from tests.release.snapshot import describe
from tests.release.surface import signatures

HERE = Path(__file__).parent


def program_of(release):
    return importlib.import_module(f"tests.release.{release}.program")


def run_step(step):
    return {name: describe(result) for name, result in step().items()}


def run_file(release, name):
    ds = xr.load_dataset(HERE / release / f"{name}.nc", decode_timedelta=True)
    results = {"contents": ds} | program_of(release).reopened(name, ds)
    return {name: describe(result) for name, result in results.items()}


def read(release):
    """The recorded values, as {section: {name: value}}."""
    sections = {}
    for line in (HERE / release / "values.jsonl").read_text(encoding="utf-8").splitlines():
        section, name, value = json.loads(line)
        sections.setdefault(section, {})[name] = value
    return sections


def record(release):
    path, program = HERE / release / "values.jsonl", program_of(release)
    if path.exists():
        sys.exit(f"{release} is recorded already, and a record stands for users' programs and files.")
    sections = {"release": {"version": pdprof.__version__}, "signatures": signatures()}
    sections |= {step.__name__: run_step(step) for step in program.STEPS}
    for name, ds in program.saved().items():
        ds.to_netcdf(HERE / release / f"{name}.nc")
        sections[f"{name}.nc"] = run_file(release, name)
    lines = [[section, name, value] for section, values in sections.items() for name, value in values.items()]
    text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
    path.write_text(text, encoding="utf-8")
    print(f"Recorded {len(lines)} values from {Path(pdprof.__file__).parent}")


if __name__ == "__main__":
    record(sys.argv[1])
