"""A program at each limit of the planner compiles, and one past it is refused."""

import pytest

from plasmkit.lang import limits
from plasmkit.lang.compiler import compile_program


def lines(template, count):
    return "\n".join(template.format(i=i, before=i - 1) for i in range(1, count + 1))


@pytest.mark.parametrize(
    ("program", "most"),
    [
        (lambda n: "Work" + ".limit(9)" * (n - 1), limits.MAX_CHAIN),
        (
            lambda n: "a0 = Work\n" + lines("a{i} = a{before}.sort(id)", n - 1),
            limits.MAX_CHAIN,
        ),
        (lambda n: lines("a{i} = Work({i})", n - 2) + "\nWork, Work", limits.MAX_NODES),
        (lambda n: "a0 = Work\n" + lines("a{i} = a{before}", n - 1), limits.MAX_NODES),
        (lambda n: ", ".join(["Work"] * n), limits.MAX_ROOTS),
        (
            lambda n: f"Work[{','.join(f'meta.k{i}' for i in range(n))}]",
            limits.MAX_COLUMNS,
        ),
        (lambda n: f"Artist[{'teacher.' * (n - 1)}name]", limits.MAX_PATH),
        (lambda n: "a0 = 1\n" + lines("a{i} = [a{before}]", n + 1), limits.MAX_NESTING),
    ],
    ids=["chain", "labels", "nodes", "bindings", "roots", "columns", "path", "nesting"],
)
def test_limits(museum, refusal, program, most):
    assert compile_program(program(most), museum)["roots"]
    assert f"more than {most:,}" in refusal(program(most + 1), museum).message


def test_the_longest_chain_runs(server):
    server.routes["/artists/a"] = {"id": "a", "teacherId": "a"}
    text = "Artist(a)" + ".teacherId" * (limits.MAX_CHAIN - 1) + "[id]"
    assert server.run(text) == [[{"id": "a"}]]


def test_steps_that_make_no_node_are_not_limited(museum):
    assert len(compile_program("Work" + "[id]" * 5_000, museum)["nodes"]) == 1


@pytest.mark.parametrize(
    "doubling",
    [
        "a{i} = '${{a{before}}}${{a{before}}}'",
        "a{i} = [a{before}, a{before}]",
        "a{i} = a{before} => '${{_.value}}${{_.value}}'",
        "a{i} = a{before} => {{x: _, y: _}}",
    ],
)
def test_data_that_doubles_on_each_line_is_refused(museum, refusal, doubling):
    error = refusal("a0 = 'x'\n" + lines(doubling, 40), museum)
    assert (error.code, "copy more than" in error.message) == ("program_shape", True)
