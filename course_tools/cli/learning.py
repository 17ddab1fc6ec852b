"""The commands for taking the course."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from course_kit import notebook as notebook_support
from course_kit.scale import current_scale
from course_lib.errors import CourseError
from course_tools.cli.shared import Out, Scale, open_jupyter


def lab(context: typer.Context) -> None:
    """Open JupyterLab on the first lesson. Further arguments go to JupyterLab."""
    from course_tools.classroom.course import INSTALLED, lessons
    from course_tools.classroom.workspace import hand_out, own_notebook, working_folder

    folder = working_folder()
    if INSTALLED:
        hand_out(folder)
        print(f"Your notebooks are in {folder}. Run `course` there from now on.", file=sys.stderr)
    first = own_notebook(lessons()[0]).relative_to(folder).as_posix()
    os.environ["PYTHONSTARTUP"] = str(Path(notebook_support.__file__).with_name("startup.py"))
    open_jupyter(f"/lab/tree/{first}", [*_terminal_options(), *context.args], folder)


def _terminal_options() -> list[str]:
    """Jupyter's terminal may be a login shell, which resets PATH and so loses `course`."""
    shell = shlex.quote(os.environ.get("SHELL") or "sh")
    return [f"--ServerApp.terminado_settings=shell_command={shell}"] if os.name == "posix" else []


def check(
    notebook: Annotated[
        str | None, Argument(help="A notebook, or a lesson's number; all lessons if none.")
    ] = None,
) -> None:
    """Score a notebook on its visible tests, or show your progress through all the lessons."""
    from course_tools.classroom.check import check_notebook, summary
    from course_tools.classroom.course import find_lesson
    from course_tools.classroom.progress import progress
    from course_tools.classroom.workspace import own_notebook, working_folder

    path = Path(notebook or "")
    if not path.is_file() and not path.suffix:
        if not working_folder().exists():
            raise CourseError(
                "Your notebooks are not here; go to their folder, or run `course lab`."
            )
        if not notebook:
            for line in progress():
                print(line, flush=True)
            return
        path = own_notebook(find_lesson(notebook))
    print(summary(check_notebook(path)))


def upgrade(notebook: Annotated[str, Argument(help="A notebook, or a lesson's number.")]) -> None:
    """Carry your answers into a lesson's newest version. The old notebook is kept beside it."""
    from course_tools.classroom.course import find_lesson
    from course_tools.classroom.upgrade import upgrade
    from course_tools.classroom.workspace import own_notebook

    path = Path(notebook)
    if not path.is_file() and not path.suffix:
        path = own_notebook(find_lesson(notebook))
    print("\n".join(upgrade(path)))


def run(
    lessons: Annotated[
        list[str] | None, Argument(help="Names or numbers; all, with an index, if none.")
    ] = None,
    scale: Scale = None,
    out: Annotated[
        Path | None, Option(help="The folder to write to; site, or public-site.")
    ] = None,
    solutions: Annotated[
        bool, Option(help="Show the answers. Pages without them can be published.")
    ] = True,
) -> None:
    """Execute solved lessons without a browser, and write them as web pages."""
    from course_tools.classroom.course import find_lesson
    from course_tools.classroom.site import write_site

    chosen = [find_lesson(name) for name in lessons or []]
    os.environ["COURSE_SCALE"] = current_scale(scale)
    out = out or Path("site" if solutions else "public-site")
    for page in write_site(chosen, out, solutions):
        print(page, flush=True)


def reproduce(
    findings: Annotated[list[str] | None, Argument(help="Findings; all if none is named.")] = None,
    scale: Scale = None,
    seeds: Annotated[str, Option(help="Whole numbers, separated by commas.")] = "1,2,3",
    out: Out = Path("results"),
) -> None:
    """Measure findings again. An interrupted run goes on where it stopped."""
    from course_kit.findings import FINDINGS
    from course_tools.experiments import experiment
    from course_tools.experiments.overview import duration

    names = [name.lower() for name in findings or FINDINGS]
    if unknown := [name for name in names if name not in FINDINGS]:
        raise CourseError(f"There is no finding {unknown[0]!r}; choose from {', '.join(FINDINGS)}.")
    words = seeds.replace(",", " ").split()
    numbers = [int(word) for word in words if word.isdecimal() and len(word) < 10]
    if not words or len(set(numbers)) != len(words):
        raise CourseError(f"--seeds takes different whole numbers, such as 1,2,3, not {seeds!r}.")
    scale = current_scale(scale)
    out.mkdir(parents=True, exist_ok=True)
    if scale == "full":
        for name in names:
            print(f"{name} takes {duration(name)} on one core.", file=sys.stderr)
    for name in names:
        finding = experiment(name).run(scale, numbers, out / "checkpoints" / name)
        verdict = "holds" if finding.holds else f"is {finding.verdict}"
        print(f"{finding.save(out)}: {verdict} on {finding.data} at the {scale} scale", flush=True)
        runs = [run for each in finding.runs.values() for run in each]
        if cut := sum(run.get("converged") is False for run in runs):
            print(
                f"{cut} of {len(runs)} runs were still improving when their budget ended, so this "
                "is not a fair test of the claim. The full scale has the largest budget.",
                file=sys.stderr,
            )
