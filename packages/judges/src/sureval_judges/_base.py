"""What every evaluator that calls a model has: a provider, an address and a key."""

import dataclasses
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar
from urllib.parse import urlsplit

from pydantic import PositiveFloat

from sureval_http import check_url, is_loopback, origin, shown
from sureval_protocols import (
    BaseEvaluator,
    Case,
    ConfigError,
    EvaluatorKind,
    JudgeProvider,
    Outcome,
    ProviderPlugin,
    ProviderSettings,
    RunContext,
    Unscored,
    did_you_mean,
    digest,
    load_plugin,
)

from ._session import Session

Judge = Callable[[Case], Awaitable[Outcome | Unscored]]
E = TypeVar("E", bound=BaseEvaluator)

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True, kw_only=True)
class BoundEvaluator(BaseEvaluator):
    """An evaluator that needs a run's services."""

    kind: ClassVar[EvaluatorKind] = EvaluatorKind.LLM_JUDGE

    def bind(self, context: RunContext) -> Judge:
        raise NotImplementedError

    async def evaluate(self, case: Case) -> Outcome | Unscored:
        """Judge one case outside any run."""
        async with RunContext() as context:
            return await self.bind(context)(case)


@dataclass(frozen=True, kw_only=True)
class ModelEvaluator(BoundEvaluator):
    provider: Any
    """A plugin's name, or an object with `name` and `async complete(request)`."""
    model: str
    api_key_env: str | None = None
    base_url: str | None = None
    timeout_s: PositiveFloat = 60.0

    needs: ClassVar[str] = "text"
    """What the provider must offer."""

    def check(self) -> None:
        if not self.model.strip():
            raise self.invalid("`model` is empty. Name the model that judges.")
        if self.api_key_env is not None and not _VARIABLE.fullmatch(self.api_key_env):
            raise self.invalid("`api_key_env` is the name of an environment variable, not a key.")
        if not isinstance(self.provider, str):
            if self.needs == "labels" or not isinstance(self.provider, JudgeProvider):
                raise self.invalid(
                    "`provider` is a name such as 'openai', or for a judge an object with `name` "
                    "and `async complete(request)`."
                )
            return
        if self.needs not in self._plugin().offers:
            raise self.invalid(f"the provider {self.provider!r} does not give {self.needs}.")
        if not (url := self._url()):
            raise self.invalid(f"the provider {self.provider!r} needs a `base_url`.")
        check_url(url)
        if "@" in urlsplit(url).netloc:
            raise self.invalid("`base_url` holds a login. Name the key with `api_key_env` instead.")

    def invalid(self, problem: str) -> ConfigError:
        return ConfigError(f"{self.type} {self.criterion!r}: {problem}")

    def settings(self) -> dict[str, Any]:
        url = self._url()
        # A query picks a deployment, but may hold a key too.
        query = {"base_url_query": digest(url)} if "?" in url else {}
        return {"base_url": shown(url) or None, **query, "revision": self.revision}

    def traits(self) -> dict[str, Any]:
        return {"provider": self._provider_name(), "model": self.model}

    def connect(self, context: RunContext) -> Session:
        settings = ProviderSettings(
            name=self._provider_name(),
            model=self.model,
            base_url=self._url(),
            timeout_s=self.timeout_s,
            context=context,
        )
        if not isinstance(self.provider, str):
            return Session(self.provider, settings, timeout_s=self.timeout_s)
        variable, key = self._key()
        advice = "None was sent: name its variable with `api_key_env`"
        if key:
            context.hide(key)
            advice = f"Check the key in {variable}"
        settings = dataclasses.replace(settings, api_key=key or None)
        return Session(self._plugin().connect(settings), settings, key_advice=advice)

    @property
    def variables(self) -> list[str]:
        """The environment variables that its key is read from: one, or none."""
        if not isinstance(self.provider, str):
            return []
        plugin, url = self._plugin(), self._url()
        at_home = origin(plugin.default_base_url or url) == origin(url)
        variable = self.api_key_env or (plugin.key_variable if at_home else None)
        return [variable] if variable else []

    def _key(self) -> tuple[str | None, str]:
        plugin, url = self._plugin(), self._url()
        variable = next(iter(self.variables), None)
        key = os.environ.get(variable, "").strip() if variable else ""
        if not key and (self.api_key_env or (plugin.key_variable and not is_loopback(url))):
            raise self.invalid(
                f"the environment variable {variable} is not set. Put the key in it."
                if variable
                else f"{plugin.key_variable} is only sent to its provider's own host. "
                f"Name the variable that holds the key for {shown(url)} with `api_key_env`."
            )
        return variable, key

    def _plugin(self) -> ProviderPlugin:
        plugin = load_plugin("judge_providers", self.provider)
        if not isinstance(plugin, ProviderPlugin):
            raise self.invalid(f"the entry point {self.provider!r} is not a ProviderPlugin.")
        return plugin

    def _provider_name(self) -> str:
        return self.provider if isinstance(self.provider, str) else str(self.provider.name)

    def _url(self) -> str:
        default = self._plugin().default_base_url if isinstance(self.provider, str) else None
        base, mark, query = (self.base_url or default or "").strip().partition("?")
        return base.rstrip("/") + mark + query


def from_keys(build: type[E], keys: Mapping[str, Any], place: str) -> E:
    """An evaluator from the keys of a file, with a `ConfigError` for a wrong or absent one."""
    fields = {field.name: field for field in dataclasses.fields(build)}
    for key in keys:
        if key not in fields:
            raise ConfigError(f"{place}: unknown key {key!r}.{did_you_mean(str(key), fields)}")
    for name, field in fields.items():
        if name not in keys and field.default is dataclasses.MISSING:
            raise ConfigError(f"{place}: `{name}` is required.")
    return build(**keys)
