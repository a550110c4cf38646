"""A conversation as a backbone's tokens, by the backbone's own chat template."""

from collections.abc import Sequence
from functools import cache

from jinja2.sandbox import ImmutableSandboxedEnvironment

from engine.errors import EngineError
from engine.models.hub import Backbone

_SLOT = "\0"
_MESSAGE_TOKENS = 128
_EARLIER_TURN_TOKENS = 48


class ChatFormat:
    def __init__(self, backbone: Backbone, system_prompt: str) -> None:
        config = backbone.read_json("tokenizer_config.json")
        file = backbone.folder / "chat_template.jinja"
        source = file.read_text(encoding="utf-8") if file.exists() else config.get("chat_template")
        if not source:
            raise EngineError(f"{backbone.name} has no chat template. Use an instruct model.")
        self._template = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True
        ).from_string(source, {name: config.get(name) for name in ("bos_token", "eos_token")})
        self._system_prompt = system_prompt
        self._markup, self._plain = backbone.tokenizer(), backbone.tokenizer()
        # Whoever types the template's own markers has typed only text.
        self._plain.encode_special_tokens = True
        self._frames = cache(self._render_frames)
        end = self._markup.token_to_id(str(config.get("eos_token")))
        if end is None:
            raise EngineError(f"{backbone.name} names no `eos_token` in tokenizer_config.json.")
        self.end: int = end
        # What every prompt starts with.
        self.opening = self._frames(1)[0]

    def prompt(self, turns: Sequence[str]) -> list[int]:
        """`turns` alternate between the person and the bot, and end with the person."""
        first, *frames = self._frames(len(turns))
        limits = [_EARLIER_TURN_TOKENS] * (len(turns) - 1) + [_MESSAGE_TOKENS]
        tokens = list(first)
        for turn, limit, frame in zip(turns, limits, frames, strict=True):
            tokens += [*self._shortened(turn, limit), *frame]
        return tokens

    def message(self, prompt: list[int]) -> list[int]:
        """The tokens of a prompt's last turn, without the template's."""
        *_, before, after = self._frames(3)
        turns = prompt[len(self.opening) : len(prompt) - len(after)]
        starts = range(len(turns), len(before) - 1, -1)
        return turns[next((at for at in starts if turns[at - len(before) : at] == before), 0) :]

    def encode(self, text: str) -> list[int]:
        text = " ".join(text.encode(errors="replace").decode().split())
        return self._plain.encode(text, add_special_tokens=False).ids

    def encode_within(self, phrase: str) -> tuple[int, ...]:
        """A phrase as it comes after a word, with its leading space."""
        return tuple(self.encode(f"a {phrase}")[1:])

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self._plain.decode(tokens).split())

    def _shortened(self, text: str, limit: int) -> list[int]:
        """A long message tends to give its subject first and its point last."""
        tokens = self.encode(text)
        if len(tokens) <= limit:
            return tokens
        gap = self.encode("...")
        return tokens[: limit // 2] + gap + tokens[len(gap) - limit // 2 :]

    def _render_frames(self, turns: int) -> list[list[int]]:
        """The template's tokens before, between and after so many turns."""
        roles = [("user", "assistant")[index % 2] for index in range(turns)]
        messages = [{"role": "system", "content": self._system_prompt}]
        messages += [{"role": role, "content": _SLOT} for role in roles]
        rendered = self._template.render(messages=messages, add_generation_prompt=True)
        parts = rendered.split(_SLOT)
        return [self._markup.encode(part, add_special_tokens=False).ids for part in parts]
