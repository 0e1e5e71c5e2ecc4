import pytest

from plasmkit.agent.session_state import AgentConfig, SessionState
from plasmkit.agent.skills import Skill, SkillSet

pytestmark = pytest.mark.anyio

SKILLS = [Skill("csv", "Tables.", "CSV BODY"), Skill("pdf", "Papers.", "PDF BODY")]


def make(mode="select", answer="[]", active=(), skills=SKILLS):
    state = SessionState("s", AgentConfig("a"), active_skills=list(active))
    asked, reports = [], []

    async def ask(instructions, text):
        asked.append(instructions + text)
        if isinstance(answer, Exception):
            raise answer
        return answer

    made = SkillSet(skills, state, mode, ask, lambda *each: reports.append(each))
    return made, state, asked, reports


@pytest.mark.parametrize(
    "answer, chosen",
    [
        ('["csv", "unknown", "csv"]', ["csv"]),
        ('Not ["pdf"].\n```json\n{"skills": ["CSV"]}\n```', ["csv"]),
        ("- `pdf`\n- csv", ["pdf", "csv"]),
        ("[csv]", ["csv"]),
        ("Neither csv nor pdf helps.", []),
        ("[]", []),
    ],
)
async def test_the_choice_replaces_the_active_set(answer, chosen):
    skills, state, asked, _ = make(answer=answer, active=["pdf"])
    assert await skills.use_skills("sum a column") == {"active": chosen}
    assert state.active_skills == chosen
    assert "csv: Tables." in asked[0] and "sum a column" in asked[0]
    assert {s.name for s in SKILLS if s.body in skills.prompt()} == set(chosen)


async def test_a_failed_choice_is_reported_and_changes_nothing():
    skills, state, _, reports = make(answer=OSError("down"), active=["pdf"])
    await skills.use_skills("hello")
    [(error, context)] = reports
    assert "down" in str(error) and (context.source, context.session_id) == (
        "skill",
        "s",
    )
    assert state.active_skills == ["pdf"]


@pytest.mark.parametrize(
    "mode, tools, bodies, questions",
    [
        ("select", ["list_skills", "use_skills", "read_skill"], 1, 1),
        ("index", ["list_skills", "read_skill"], 0, 0),
        ("inline", [], 2, 0),
    ],
)
async def test_modes(mode, tools, bodies, questions):
    skills, _, asked, _ = make(mode, '["csv"]')
    await skills.open("hello")
    assert [tool.name for tool in skills.tools()] == tools
    assert (skills.prompt().count("BODY"), len(asked)) == (bodies, questions)
    assert await skills.read_skill("pdf") == "PDF BODY"

    none, _, asked, _ = make(mode, skills=[])
    await none.open("hello")
    assert (none.tools(), none.prompt(), asked) == ([], "", [])


@pytest.mark.parametrize("mode", ["select", "index", "inline"])
async def test_a_recorded_skill_outside_the_whitelist_never_shows(mode):
    skills, *_ = make(mode, OSError(), active=["secret", "csv"])
    shown = [
        skills.prompt(),
        await skills.list_skills(),
        await skills.read_skill("secret"),
        await skills.use_skills("anything"),
    ]
    assert "secret" not in str(shown) and "csv" in str(shown)
