"""An editor, made of the protocol's official client."""

import asyncio
import contextlib
import os

import acp
from acp import schema


class Editor:
    """`choose` gets a permission request's call, and gives the id of an option."""

    def __init__(self):
        self.updates, self.asked, self.choose = [], [], None

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        chosen = {"outcome": "selected", "optionId": await self.choose(tool_call)}
        return schema.RequestPermissionResponse.model_validate({"outcome": chosen})

    async def open(self, cwd, servers=()):
        opened = await self.agent.new_session(cwd=str(cwd), mcp_servers=list(servers))
        return opened.session_id

    async def say(self, session, text):
        """Gives the reason why the turn stopped."""
        prompt = [schema.TextContentBlock(type="text", text=text)]
        answer = self.agent.prompt(session_id=session, prompt=prompt)
        return (await asyncio.wait_for(answer, 60)).stop_reason

    def told(self, session, kind):
        return [
            u for id, u in self.updates if (id, u.session_update) == (session, kind)
        ]

    def text(self, session, speaker="agent"):
        chunks = self.told(session, f"{speaker}_message_chunk")
        return "".join(each.content.text for each in chunks)


@contextlib.asynccontextmanager
async def editing(root, *command, **environment):
    """The command's stderr is added to the file `stderr` in `root`."""
    editor = Editor()
    with (root / "stderr").open("a") as log:
        async with acp.spawn_agent_process(
            editor,
            *map(str, command),
            cwd=root,
            env=os.environ | environment,
            transport_kwargs={"stderr": log.fileno()},
        ) as (editor.agent, editor.process):
            await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
            yield editor
