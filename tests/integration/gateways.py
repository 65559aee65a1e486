"""Services with a test's own settings, in front of stages that are already running."""

import asyncio
import contextlib
from dataclasses import dataclass

from support import eventually

from antiphon.core.settings import ALL_STAGES, Settings, load_settings, validated
from antiphon.mesh.supervisor import Child


@dataclass
class Gateway:
    """It can stand in for a `Mesh`."""

    children: dict[str, Child]  # itself, and the stages that it uses

    @property
    def settings(self):
        return self.children["gateway"].settings

    @property
    def address(self):
        return ("grpcs://" if self.settings.gateway.tls else "") + self.children["gateway"].address

    @property
    def page(self):
        return self.children["gateway"].facts["page"]


async def _announced(child, fact):
    await eventually(lambda: fact in child.facts or child.failure(), 120)
    assert not child.failure()


@contextlib.asynccontextmanager
async def _listening(name, settings):
    child = Child(name, settings)
    try:
        await _announced(child, "port")
        yield child
    finally:
        child.process.kill()
        child.process.wait()
        child.ask_to_stop()


@contextlib.asynccontextmanager
async def replica(mesh, name, **over):
    """One more of the mesh's services, with the same settings but for `over`."""
    ports = {"port": 0, "metrics_port": 0, "gateway": {"page": False}}
    settings = validated(Settings, mesh.children[name].settings.model_dump(), ports, over)
    async with _listening(name, settings) as child:
        await _announced(child, "ready")
        child.keep_ports()
        yield child


@contextlib.asynccontextmanager
async def gateway(mesh, shared=ALL_STAGES, own=(), **over):
    """It has the default settings but for `over`, and so do the `own` stages, which are started
    for it. The other `shared` stages are the mesh's, as is Redis.
    """
    theirs = mesh.children["gateway"].settings
    base = load_settings(port=0, data_dir=theirs.data_dir, redis=theirs.redis)
    unloaded = {"gateway": {"max_load": 0}}  # other tests share the cores
    settings = validated(Settings, base.model_dump(), unloaded, over)
    async with contextlib.AsyncExitStack() as stack:
        children = {name: mesh.children[name] for name in shared}
        starting = (stack.enter_async_context(_listening(name, settings)) for name in own)
        children.update(zip(own, await asyncio.gather(*starting), strict=True))
        addresses = {name: child.address for name, child in children.items()}
        settings = settings.model_copy(update={"addresses": addresses})
        children["gateway"] = await stack.enter_async_context(_listening("gateway", settings))
        for name in (*own, "gateway"):
            await _announced(children[name], "ready")
            children[name].keep_ports()
        yield Gateway(children)
