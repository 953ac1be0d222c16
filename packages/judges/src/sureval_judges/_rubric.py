"""Judges that put a rubric to a model and read its answer from JSON."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt

from sureval_protocols import JudgeError, JudgeRequest, JudgeResponse, Unscored, Usage, digest

from ._base import ModelEvaluator
from ._prompts import Layout
from ._replies import ReplyShape, UnfinishedThought
from ._session import Session, provenance, refusal, total, unscored

_ASK_AGAIN = "\nWrite valid JSON only, starting with { and ending with }."


@dataclass(frozen=True)
class Answer:
    value: Any
    rationale: str | None
    metadata: dict[str, Any]
    usage: Usage | None


@dataclass(frozen=True, kw_only=True)
class RubricEvaluator(ModelEvaluator):
    rubric_text: str | None = None
    rubric_file: Path | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = 0.0
    max_tokens: PositiveInt = 512

    file_fields: ClassVar[tuple[str, ...]] = ("rubric_file",)
    layout: ClassVar[Layout]
    shape: ClassVar[ReplyShape]
    reads: ClassVar[tuple[str, ...]] = ("input", "expected", "output")
    built_in_rubric: ClassVar[str | None] = None

    def check(self) -> None:
        if self.rubric_text is not None and self.rubric_file is not None:
            raise self.invalid("give `rubric_text` or `rubric_file`, not both.")
        if not self.rubric:
            raise self.invalid("the rubric is empty. Say what a good answer does.")
        super().check()

    @cached_property
    def rubric(self) -> str:
        """Read once, so that the version and every prompt agree."""
        if self.rubric_file is None:
            text = self.built_in_rubric if self.rubric_text is None else self.rubric_text
            if text is None:
                raise self.invalid("give a rubric, as `rubric_text` or `rubric_file`.")
            return text.strip()
        try:
            return self.rubric_file.read_text(encoding="utf-8-sig").strip()
        except OSError as error:
            problem = f"cannot be read: {error.strerror}."
        except UnicodeDecodeError:
            problem = "is not UTF-8. Save it as UTF-8."
        raise self.invalid(f"the rubric file {self.rubric_file} {problem}")

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "rubric": self.rubric,
            "prompt": digest([self.layout.template, _ASK_AGAIN, self.shape.schema]),
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
        }

    def traits(self) -> dict[str, Any]:
        return super().traits() | {"reads": self.reads}

    async def ask(self, session: Session, sections: list[str]) -> Answer | Unscored:
        """Ask, and once more if the reply cannot be read."""
        prompt = self.layout.fill([self.rubric, *sections])
        usage = None
        try:
            for reminder in ("", _ASK_AGAIN):
                response, used = await session.complete(
                    JudgeRequest(
                        messages=[{"role": "user", "content": prompt + reminder}],
                        model=self.model,
                        temperature=self.temperature,
                        max_tokens=self.max_tokens,
                        schema=self.shape.schema,
                    )
                )
                usage = total(usage, used)
                if found := self._read(response, sections):
                    return Answer(*found, provenance(response, self.model), usage)
            raise JudgeError(
                "The judge was asked twice and gave no single verdict in valid JSON.",
                type="JudgeParseError",
                detail=response.text,
            )
        except JudgeError as error:
            return unscored(error, usage)

    def _read(self, response: JudgeResponse, judged: list[str]) -> tuple[Any, str | None] | None:
        if response.stop == "refused":
            raise refusal(response)
        try:
            if response.stop == "finished":
                return self.shape.read(response.text, judged)
        except UnfinishedThought:
            pass
        raise JudgeError(
            f"The judge's reply was cut off at the token limit (max_tokens={self.max_tokens}). "
            "Raise `max_tokens`; a model's reasoning counts toward it.",
            type="JudgeTruncated",
            detail=response.text,
        )
