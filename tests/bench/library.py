"""The scheduler library on large DAGs: dispatch alone, empty callables, and the planner."""
from common import output, print_table


def row(shape: str, tasks: int) -> list[str]:
    lines = output(["library_bench", shape, str(tasks)]).splitlines()
    found = {name: float(value) for name, value in map(str.split, lines)}
    assert found["succeeded"] == tasks
    return [shape, f"{tasks:,}",
            *(f"{found[step] / tasks * 1e6:.1f} µs" for step in ("build", "dispatch", "execute")),
            f"{found['plan']:.2f} s",
            *(f"{found[schedule] - 1:.1%}" for schedule in ("plain", "planned")),
            f"{found['kib'] / 1024:.0f} MiB"]


print_table(["Shape", "Tasks", "Build, a task", "Dispatch, a task", "Execute, a task", "Plan",
             "Bottom level over the bound", "Plan over the bound", "Peak RSS"],
            (row(shape, tasks) for shape in ("chain", "fan", "mesh")
             for tasks in (1_000, 10_000, 100_000)))
