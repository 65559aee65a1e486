"""`init` and `check`."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from ..core.errors import InvalidInputError
from ..sdk.client import Client
from .options import AgentsFolder, Config, Json, Llm, print_json, settings_from, with_client

_STARTER = Path(__file__).parents[1] / "agents/starter"


def init(folder: Annotated[Path, Argument(help="To make, or to add to.")] = Path("agents")) -> None:
    """Write a first agent, with its documents and a scenario to check it by."""
    files = sorted(path.relative_to(_STARTER) for path in _STARTER.rglob("*") if path.is_file())
    if taken := [folder / file for file in files if (folder / file).exists()]:
        raise InvalidInputError(f"{taken[0]} exists already")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        print("wrote", shutil.copyfile(_STARTER / file, folder / file))
    print(f"Run `antiphon up --agents {folder}`, and open http://127.0.0.1:7711/?agent=reception")


def check(
    scenarios: Annotated[Path, Argument(help="A folder of scenarios, or one of them.")],
    agents: AgentsFolder = None,
    llm: Llm = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Play scenarios against agents, with their tools stubbed. It exits with 1 if any fails.

    Without --agents or gateway.agents, they are in the folder above the scenarios.
    """
    from ..testing.rehearsal import play, rehearsal_server
    from ..testing.scenarios import read_scenarios

    async def count_failures(client: Client) -> int:
        failed = 0
        for script in scripts:
            outcome = await play(client, script)
            failed += not outcome.passed
            if as_json:
                print_json({"passed": outcome.passed} | asdict(outcome))
            else:
                print("\n".join(outcome.report()), flush=True)
        return failed

    settings = settings_from(config, llm)
    own_folder = scenarios if scenarios.is_dir() else scenarios.parent
    folder = agents or settings.gateway.agents or own_folder.absolute().parent
    scripts = read_scenarios(scenarios, folder.expanduser())
    failed = with_client(rehearsal_server(settings, scripts), count_failures)
    if not as_json:
        print(f"{len(scripts) - failed} passed, {failed} failed")
    raise Exit(1 if failed else 0)
