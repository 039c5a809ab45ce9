"""FastAPI routes whose bodies and replies are msgspec types, like every other message.

FastAPI would parse a body before it looks at the token. Here the body is read last, and no
further than its limit.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from functools import wraps
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from veriroute.settings.gateway import GatewaySettings

MAX_SMALL_BODY = 1 << 20

_REF = "#/components/schemas/{name}"
_REFUSALS = {
    401: "No token, or one that is unknown or revoked.",
    403: "The token's role does not allow this.",
    404: "There is no such thing, or it belongs to another agent.",
    409: "Its present state does not allow this.",
    413: "The body is past the limit.",
    422: "The request is invalid, and `detail` names the place.",
    503: "A store does not answer. Repeat the request.",
    504: "The assigner did not answer in time. Repeat the request.",
}

Handler = TypeVar("Handler", bound=Callable[..., msgspec.Struct])
Limit = Callable[[GatewaySettings], int]


class Body(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Problem(msgspec.Struct):
    """Why a request was refused."""

    detail: str


class Queued(msgspec.Struct):
    """So many messages are durable. They take effect in a moment."""

    messages: int


def reply(content: msgspec.Struct, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


class Routes:
    """A handler's `body` parameter and return type become its entry in the OpenAPI document."""

    def __init__(self, tag: str) -> None:
        self.router = APIRouter(prefix="/v1", tags=[tag])
        self.types: list[type] = [Problem]

    def add(
        self,
        method: str,
        path: str,
        status: int = 200,
        refusals: Iterable[int] = (),
        limit: Limit = lambda _: MAX_SMALL_BODY,
        content: dict[str, Any] | None = None,
    ) -> Callable[[Handler], Handler]:
        """`content` describes a body that is no JSON, which the handler reads for itself."""

        def register(handler: Handler) -> Handler:
            signature = inspect.signature(handler)
            parameters = dict(signature.parameters)
            extra = {"requestBody": {"required": True, "content": content}} if content else {}
            codes = list(refusals)
            if body := parameters.pop("body", None):
                parameters["body"] = body.replace(
                    kind=body.KEYWORD_ONLY,
                    annotation=Annotated[Any, Depends(_reader(body.annotation, limit))],
                )
                extra["requestBody"] = {"required": True, **self._content(body.annotation)}
                codes.append(413)

            @wraps(handler)
            def endpoint(**arguments: Any) -> Response:
                return reply(handler(**arguments), status)

            endpoint.__dict__["__signature__"] = inspect.Signature(list(parameters.values()))
            self.router.add_api_route(
                path,
                endpoint,
                methods=[method],
                status_code=status,
                operation_id=handler.__name__,
                response_model=None,
                responses={
                    status: self._content(signature.return_annotation),
                    **self._refusals(codes),
                },
                openapi_extra=extra,
            )
            return handler

        return register

    def download(
        self, path: str, media_types: Iterable[str], refusals: Iterable[int] = ()
    ) -> Callable[[Any], Any]:
        """A route that answers with a file."""
        file: dict[str, Any] = {"content": {name: {} for name in media_types}}
        responses = {200: file, **self._refusals(refusals)}
        name = "_".join(step for step in path.strip("/").split("/") if step[0] != "{")
        return self.router.get(
            path, operation_id=name, response_class=Response, responses=responses
        )

    def _refusals(self, codes: Iterable[int]) -> dict[int | str, dict[str, Any]]:
        return {
            code: {"description": _REFUSALS[code], **self._content(Problem)}
            for code in (401, 403, 422, 503, *codes)
        }

    def _content(self, kind: type) -> dict[str, Any]:
        self.types.append(kind)
        schema = {"$ref": _REF.format(name=kind.__name__)}
        return {"content": {"application/json": {"schema": schema}}}


def schemas_of(groups: Iterable[Routes]) -> dict[str, Any]:
    kinds = dict.fromkeys(kind for group in groups for kind in group.types)
    return msgspec.json.schema_components(kinds, ref_template=_REF)[1]


def _reader(kind: type, limit: Limit) -> Callable[[Request], Awaitable[object]]:
    decode: Callable[[bytearray], object] = msgspec.json.Decoder(kind).decode

    async def read(request: Request) -> object:
        received = await limited_body(request, limit(request.app.state.home.settings.gateway))
        try:
            return decode(received)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HTTPException(422, f"body: {str(error)[:300]}") from None

    return read


async def limited_body(request: Request, most: int) -> bytearray:
    too_large = HTTPException(413, f"the body is past the limit of {most:,} bytes")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    received = bytearray()
    try:
        async for chunk in request.stream():
            received += chunk
            if len(received) > most:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(422, "body: it was cut short") from None
    return received
