"""Makes a guard's key from its two parts, to speak to a supervisor in its place."""

import base64
import hmac

from api import Json, call, collection


def sign(key: str, *parts: str) -> str:
    return hmac.digest(key.encode(), "".join(f"{len(part)}:{part}" for part in parts).encode(), "sha256").hex()


def variables_of_guard(pod: Json) -> dict[str, Json]:
    return {each["name"]: each for each in pod["spec"]["initContainers"][0]["env"]}


def shared_key_part(pod: Json) -> str:
    name = variables_of_guard(pod)["PROOFBOX_SHARED_KEY"]["valueFrom"]["secretKeyRef"]["name"]
    secret = call("GET", f"{collection(pod['metadata']['namespace'], 'secrets')}/{name}")
    return base64.b64decode(secret["data"]["key"]).decode()


def relay_preamble(pod: Json, shared_part: str) -> str:
    """With no shared part, the part in the pod's spec is tried as the whole key."""
    pod_part = variables_of_guard(pod)["PROOFBOX_KEY"]["value"]
    key_id = pod_part.split(".")[0]
    key = f"{key_id}.{sign(shared_part, pod_part)}" if shared_part else pod_part
    return f"proofbox-relay/2 {pod['metadata']['name']} {key_id} 0 {sign(key, 'relay', '0')}"
