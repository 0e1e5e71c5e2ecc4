from contextlib import AsyncExitStack

import pytest

from plasmkit.agent import AgentRuntime


@pytest.fixture
def errors():
    return []


@pytest.fixture
async def start(tmp_path, errors):
    """Opens a runtime on the same folder each time, as a restart would."""
    async with AsyncExitStack() as stack:

        def start(**options):
            options.setdefault("error_handler", lambda *seen: errors.append(seen))
            return stack.enter_async_context(AgentRuntime(files=tmp_path, **options))

        yield start


@pytest.fixture
def chat(start):
    async def chat(script, agent=None, title="t", **options):
        runtime = await start(**options)
        made = runtime.create_agent("a", default_model=script.model, **(agent or {}))
        return made.create_session(title=title)

    return chat
