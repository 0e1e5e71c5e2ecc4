"""Run an agent that speaks the Agent Client Protocol behind a chain of plugs.
Write `--` before the agent's command."""

from __future__ import annotations

import argparse
import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from .. import console

# `completion` loads every command, also where the `acp` extra is not installed.
if TYPE_CHECKING:
    from ...plugs.config import PlugConfig
    from ...plugs.pipes import Link


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="FILE", type=Path, required=True, help="the list of plugs"
    )
    parser.add_argument(
        "--transcript",
        metavar="FILE",
        type=Path,
        help="add the messages to this file, whatever the config says",
    )
    parser.add_argument(
        "command", metavar="AGENT_COMMAND", nargs="+", help="what starts the agent"
    )


def run(args: argparse.Namespace) -> int:
    from ...plugs.config import load_config
    from ...plugs.pipes import AgentProcess, take_stdio

    stdio = take_stdio()  # Before a plug's module can print.
    config = load_config(args.config)
    # Without the source line, which may hold a secret.
    console.show(each._replace(source="") for each in config.diagnostics)
    if not config.ok:
        return console.BAD_INPUT
    choice = args.transcript or config.transcript is None or config.transcript
    child, state = AgentProcess(args.command), args.config.parent / ".plasm"
    status = proxy(stdio, config, child.running(), choice, state)
    if status == console.OK and child.status:
        console.error(f"the agent ended with status {child.status}")
        return child.status
    return status


def proxy(
    stdio: tuple[int, int],
    config: PlugConfig,
    agent: AbstractAsyncContextManager[Link],
    choice: Path | bool | None,
    state: Path,
    hide: Callable[[str], str] = str,
) -> int:
    """`stdio` is from `take_stdio`, and the last three are for `open_transcript`. Gives the
    exit status."""
    from ...plugs.chain import RunFailed
    from ...plugs.pipes import Link
    from ...plugs.proxy import Timeouts, run_proxy, stop_on_signals
    from ...plugs.transcript import open_transcript

    transcript = None

    async def run() -> None:
        client = await Link.open("client", *stdio)
        await run_proxy(
            config.entries, client, agent, transcript, stop_on_signals(), Timeouts()
        )

    logging.basicConfig(format="%(name)s: %(message)s")
    logging.getLogger("plasmkit.plugs").setLevel(logging.INFO)
    try:
        if (
            transcript := open_transcript(choice, state, config.hiding(hide))
        ) is not None:
            console.note(f"plasmkit: transcript: {transcript.path}")
        asyncio.run(run())
    except RunFailed as failure:
        console.error(f"{failure}\n{failure.detail}".strip())
        return console.BAD_INPUT
    finally:
        if transcript is not None:
            transcript.close()
    return console.OK
