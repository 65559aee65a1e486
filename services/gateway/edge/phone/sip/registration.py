"""One account's binding at a registrar (RFC 3261, section 10)."""

from aiosipua import SipResponse

from antiphon.core.phone_settings import SIP_PORTS

from .signalling.digest import CHALLENGES
from .signalling.headers import Address, addresses, seconds
from .signalling.leg import Leg

# The first wait and the longest, in seconds. PBXs ban an address that keeps failing to log in.
_AFTER_REFUSAL = 120, 3600
_AFTER_OUTAGE = 25, 100
_LONGEST_RETRY_AFTER = 86_400
_REFUSALS = (*CHALLENGES, 403, 404)


async def register(
    leg: Leg, contact: Address, expires: int, replaced: Address | None
) -> tuple[SipResponse, int]:
    """Returns the response, and the seconds that it grants. An `expires` of 0 unregisters."""
    contacts = f"<{contact.uri}>"
    if replaced and replaced != contact:  # that of a connection that was lost
        contacts += f", <{replaced.uri}>;expires=0"

    async def ask(expires: int) -> SipResponse:
        return await leg.ask("REGISTER", {"Contact": contacts, "Expires": str(expires)})

    response = await ask(expires)
    least = seconds(response.get_header("Min-Expires")) or 0
    if response.status_code == 423 and least > expires > 0:
        expires = least
        response = await ask(expires)
    return response, _granted(response, contact, expires) if response.status_code < 300 else 0


def _binding(contact: Address) -> tuple[str, str, int]:
    host, port = contact.host_and_port
    return contact.user, host.lower(), 0 if port is None or port in SIP_PORTS.values() else port


def _granted(response: SipResponse, contact: Address, asked: int) -> int:
    """It lists all of the account's devices. If NAT has rewritten ours, the soonest is safe."""
    listed = addresses(response, "Contact")
    ours = [device for device in listed if _binding(device) == _binding(contact)]
    usual = seconds(response.get_header("Expires"))
    stated = [seconds(device.params.get("expires")) for device in ours or listed] or [None]
    expiries = [usual if expiry is None else expiry for expiry in stated]
    return min([asked, *(expiry for expiry in expiries if expiry or (ours and expiry == 0))])


def retry_seconds(response: SipResponse, failures: int) -> int:
    """How long to wait, after this many failures in a row."""
    refused = response.status_code in _REFUSALS
    first, longest = _AFTER_REFUSAL if refused else _AFTER_OUTAGE
    wait = min(first << (failures - 1), longest)
    if not (asked := seconds(response.get_header("Retry-After"))):
        return wait
    return min(max(asked, wait) if refused else asked, _LONGEST_RETRY_AFTER)
