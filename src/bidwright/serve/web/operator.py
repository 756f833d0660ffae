"""The routes that need the token, and the check of health that doesn't."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bidwright.errors import BidwrightError
from bidwright.serve.bidding.campaign import LiveCampaign
from bidwright.serve.control import Patch, campaign_states, patch_campaign
from bidwright.serve.ledger.store import LedgerError
from bidwright.serve.metrics import exposition
from bidwright.serve.openrtb.request import MALFORMED
from bidwright.serve.selection.selector import Selector
from bidwright.serve.selection.selectors import CREATIVES
from bidwright.serve.web.bodies import MOST_BYTES, Refused, read_body
from bidwright.serve.worker import Worker

Handler = Callable[[Request], Awaitable[Any]]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class _Choose(msgspec.Struct, forbid_unknown_fields=True):
    context: dict[str, str | bool | Int64 | float | None] | list[float] | None = None
    allowed: list[str | Int64] | None = None
    bandit: str | None = None


class _Decision(msgspec.Struct):
    id: Int64


class _Reward(msgspec.Struct, forbid_unknown_fields=True):
    reward: float | bool
    decision: Int64 | _Decision | None = None
    """As `Bandit.learn` takes it: what /choose gave, or its id."""
    id: Int64 | None = None
    bandit: str | None = None


def operator_routes(worker: Worker) -> Starlette:
    desk, token = worker.desk, worker.launch.token.encode()

    def guarded(path: str, method: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            scheme, _, offered = request.headers.get("authorization", "").partition(" ")
            if not (scheme.lower() == "bearer" and hmac.compare_digest(offered.strip().encode("latin-1"), token)):
                message = "Send the token as `Authorization: Bearer TOKEN`."
                return _json({"error": message}, 401, {"www-authenticate": "Bearer"})
            try:
                result = await handler(request)
            except Refused as refusal:
                return _json({"error": f"Send up to {MOST_BYTES:,} bytes, plain or in gzip."}, refusal.status)
            except HTTPException as error:
                return _json({"error": error.detail}, error.status_code)
            except (BidwrightError, *MALFORMED) as error:
                return _json({"error": str(error)}, 503 if isinstance(error, LedgerError) else 400)
            return result if isinstance(result, Response) else _json(result)

        return Route(path, endpoint, methods=[method])

    def campaign_of(request: Request) -> LiveCampaign:
        if (campaign := desk.roster.by_id.get(name := request.path_params["id"])) is None:
            raise HTTPException(404, f"There is no campaign {name!r}. GET /campaigns lists them.")
        return campaign

    def selector_of(name: str | None) -> Selector:
        names = [each for each in worker.selectors.ready if not each.startswith(CREATIVES)]
        if name not in names and (name is not None or len(names) != 1):
            raise HTTPException(404, f"Give `bandit` one of {names}, which the settings list under [[bandits]].")
        return worker.selectors.ready[name or names[0]]

    async def health(_: Request) -> Response:
        health: dict[str, object] = {"ledger": "down" if worker.clerk.is_silent else "up", "mode": worker.launch.mode}
        if worker.fast_clock:  # what `bidwright exchange` must know
            health |= {"time": desk.clock(), "currency": desk.roster.config.currency, "campaigns": [*desk.roster.by_id]}
        return _json(health)

    async def campaigns(_: Request) -> object:
        return {"campaigns": await campaign_states(desk, desk.roster.campaigns)}

    async def campaign(request: Request) -> object:
        return (await campaign_states(desk, [campaign_of(request)]))[0]

    async def patch(request: Request) -> object:
        await patch_campaign(desk, campaign_of(request), await _body(request, Patch))
        return await campaign(request)

    async def choose(request: Request) -> object:
        asked = await _body(request, _Choose)
        decision, choice = await selector_of(asked.bandit).choose(asked.context, asked.allowed)
        return {"action": choice.action, "probability": choice.probability, "id": decision}

    async def reward(request: Request) -> object:
        told = await _body(request, _Reward)
        if (told.id is None) == (told.decision is None):
            raise HTTPException(400, "Give either `id` or `decision`.")
        decision = told.decision.id if isinstance(told.decision, _Decision) else told.decision or told.id or 0
        return {"counted": await selector_of(told.bandit).reward(decision, float(told.reward))}

    async def metrics(_: Request) -> Response:
        job = worker.counts.job()
        totals = await worker.clerk.do(job.work, job.keys)
        states = await campaign_states(desk, desk.roster.campaigns, settled=False)
        return Response(exposition(totals, states), media_type=CONTENT_TYPE_LATEST)

    routes = [
        Route("/healthz", health),
        guarded("/choose", "POST", choose),
        guarded("/reward", "POST", reward),
        guarded("/campaigns", "GET", campaigns),
        guarded("/campaigns/{id}", "GET", campaign),
        guarded("/campaigns/{id}", "PATCH", patch),
        guarded("/metrics", "GET", metrics),
    ]
    return Starlette(routes=routes)


async def _body(request: Request, shape: type[Any]) -> Any:
    return msgspec.json.decode(await read_body(request.receive, dict(request.scope["headers"])) or b"{}", type=shape)


def _json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")
