"""What the sections of the settings are made of."""

import base64
import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _is_http(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("must start with http:// or https://")
    return url


def _is_webhook_secret(secret: str) -> str:
    key = secret.removeprefix("whsec_")
    if key and not (re.fullmatch(r"[A-Za-z0-9+/]{22,}=*", key) and base64.b64decode(key + "==")):
        raise ValueError("must be whsec_ and then base64, as from `openssl rand -base64 32`")
    return key and secret


Url = Annotated[str, AfterValidator(_is_http)]
WebhookSecret = Annotated[str, AfterValidator(_is_webhook_secret)]  # empty is none
Days = Annotated[float, Field(gt=0, le=36_500)]
Seconds = Annotated[float, Field(ge=0, le=30 * 86_400)]
Sentence = Annotated[str, Field(max_length=500)]
Port = Annotated[int, Field(ge=0, le=65535)]  # 0 picks a free one
Positive = Annotated[int, Field(gt=0)]
Tenant = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
