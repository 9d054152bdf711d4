"""What the newest SDK's own models say of E2B's protocol: each call, and each option that it can send."""

import dataclasses
import importlib
import inspect
import pkgutil
import re

import e2b.api.client.api
import e2b.api.client.models
from e2b.envd import client_shared
from e2b.envd.filesystem import filesystem_pb
from e2b.envd.process import process_pb


@dataclasses.dataclass
class Endpoint:
    method: str
    path: str
    members: list[tuple[str, ...]]  # of its body, each with those that it is inside
    headers: list[str]


def api_modules():
    found = pkgutil.walk_packages(e2b.api.client.api.__path__, "e2b.api.client.api.")
    return [importlib.import_module(each.name) for each in found if not each.ispkg]


def wire_names(model):
    """The generated models have these only in their code."""
    return re.findall(r'd\.pop\(\s*"(\w+)"', inspect.getsource(model))


def members_of_model(annotation, above=()):
    names = re.findall(r"\w+", str(annotation)) if "list[" not in str(annotation) else []
    for model in filter(inspect.isclass, (getattr(e2b.api.client.models, name, None) for name in names)):
        annotations = [kind for name, kind in model.__annotations__.items() if name != "additional_properties"]
        for wire_name, kind in zip(wire_names(model), annotations, strict=True):
            yield (*above, wire_name)
            yield from members_of_model(kind, (*above, wire_name))


def rest_endpoints():
    for module in api_modules():
        source = inspect.getsource(module._get_kwargs)
        yield Endpoint(
            re.search(r'"method": "(\w+)"', source)[1].upper(),
            re.search(r'"url": f?"(.+?)"', source)[1],
            list(members_of_model(module._get_kwargs.__annotations__.get("body"))),
            re.findall(r'headers\["(?!Content-Type)(.+?)"\] =', source),
        )


def members_of_message(message, above=()):
    for field in message.fields:
        yield (*above, field.json_name)
        if inner := getattr(field.value, "message", None):
            yield from members_of_message(inner, (*above, field.json_name))


def rpc_methods():
    """The path of each, whether it streams, and its request's members."""
    for service in (*process_pb.desc().services, *filesystem_pb.desc().services):
        for method in service.methods:
            yield (
                f"/{service.type_name}/{method.name}",
                method.method_kind != "unary",
                list(members_of_message(method.input)),
            )


def unknown_members(parsed):
    if isinstance(parsed, list):
        return [name for each in parsed for name in unknown_members(each)]
    members = [name for name in getattr(parsed, "__annotations__", {}) if name != "additional_properties"]
    inner = unknown_members([getattr(parsed, name) for name in members])
    return [*getattr(parsed, "additional_properties", {}), *inner] if members else []


def check_replies_strictly():
    """The SDK refuses a reply that lacks a member, or has a wrong one. From now on it refuses one too many as well."""

    # The gateway describes a sandbox in one way, where E2B has several models with a part of this one's members.
    of_sandbox = set(wire_names(e2b.api.client.models.SandboxDetail) + wire_names(e2b.api.client.models.Sandbox))

    def strictly(parse):
        def parse_strictly(*, client, response):
            parsed = parse(client=client, response=response)
            unknown = set(unknown_members(parsed)) - of_sandbox
            assert not unknown, f"{response.request.method} {response.request.url.path} gave {unknown}"
            return parsed

        return parse_strictly

    for module in api_modules():
        module._parse_response = strictly(module._parse_response)
    assert callable(client_shared.ENVD_JSON_CODEC.decode)
    client_shared.ENVD_JSON_CODEC.decode = lambda data, message_class: message_class.from_json(data)
