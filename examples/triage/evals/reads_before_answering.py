"""The agent looks the issues up, and does not make them up."""

from plasmkit.agent import define_eval

reads_before_answering = define_eval(
    name="reads-before-answering",
    goal="Which open issues of acme/widgets have no label?",
    assert_={"tools_used_any": ["plasm"], "min_steps": 3},
)
