import pytest

from plasmkit.agent import AgentRuntime, Skill
from tests.support.agents import Script, call, talk

pytestmark = pytest.mark.anyio

SKILLS = [
    Skill(name, f"About {name}.", f"{name} BODY") for name in ("csv", "pdf", "hr")
]


async def test_skills_are_chosen_on_turn_one_and_again_on_request(tmp_path):
    use = call("use_skills", prompt="a paper")
    script = Script('["csv", "hr"]', "done", use, '["pdf"]', "done")
    async with AgentRuntime(files=tmp_path, skills=SKILLS) as runtime:
        agent = runtime.create_agent(
            name="a", default_model=script.model, skills=["csv", "pdf"]
        )
        await talk(agent.create_session(title="t"), "a table", "a paper")
    prompts = [info.instructions for info in script.infos]
    bodies = [[s.name for s in SKILLS if s.body in prompt] for prompt in prompts]
    assert bodies == [[], ["csv"], ["csv"], [], ["pdf"]]
    assert not any("About hr" in prompt for prompt in prompts)


async def test_a_failed_choice_does_not_end_the_turn(tmp_path):
    script, reports = Script(OSError("down"), "done"), []
    async with AgentRuntime(
        files=tmp_path,
        skills=SKILLS,
        error_handler=lambda e, c: reports.append(c.source),
    ) as runtime:
        agent = runtime.create_agent(name="a", default_model=script.model, skills=["*"])
        session = agent.create_session(title="t")
        await talk(session, "hello")
    assert (session.state.turns[0].outcome, reports) == ("ok", ["skill"])


async def test_a_loaded_session_loses_a_skill_that_its_agent_has_lost(tmp_path):
    script = Script('["hr"]', "done", call("read_skill", name="hr"), "done")
    async with AgentRuntime(files=tmp_path, skills=SKILLS) as runtime:
        agent = runtime.create_agent(name="a", default_model=script.model, skills=["*"])
        session = agent.create_session(title="t")
        await talk(session, "hello")
        saved = await session.save()
    assert "hr BODY" in script.infos[-1].instructions
    async with AgentRuntime(files=tmp_path, skills=SKILLS) as runtime:
        runtime.create_agent(name="a", default_model=script.model, skills=["csv"])
        await talk(await runtime.load_session(saved), "again")
    assert "hr BODY" not in script.infos[-1].instructions
    assert "No such skill" in script.results[-1]
