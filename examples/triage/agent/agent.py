"""Anyone can write an issue that the model will read, so a person approves each write."""

from plasmkit.agent import define_agent

agent = define_agent(
    model="anthropic/claude-sonnet-5-5",
    confirm_writes=True,
    experimental={"skills": "inline"},
)
