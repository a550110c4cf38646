"""The same work, done by us and by each peer. Each runs in a process of its own, on two threads."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import torch

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.shipped import generator_triplets
from engine.decoding.beam import Search, beam_search
from engine.emotion.classifier import Classifier
from engine.evaluation import frozen
from engine.models.catalog import SIZES, model_folder
from engine.models.chat_format import ChatFormat
from engine.models.encoder import BACKBONE
from engine.models.hub import Backbone
from engine.models.pretrained import SYSTEM_PROMPT, Design, PretrainedEEM
from engine.training.generator import examples_of, reply_loss
from engine.training.loop import train
from engine.training.recipe import SCHEDULE

THREADS, PROMPT_TOKENS, BEAMS, NEW_TOKENS = 2, 32, 5, 20
TRAINING_MESSAGES, SCORED_TEXTS = 12, 400
# Takes the round's number, which picks inputs that no earlier round has seen.
Work = Callable[[int], object]


def prompts(size: str, number: int, count: int) -> list[list[int]]:
    """Real text, of which no cache holds any."""
    shuffler, texts = random.Random(number), frozen.written("bad_news")
    encode = _format(size).encode
    return [encode(" ".join(shuffler.sample(texts, 8)))[:PROMPT_TOKENS] for _ in range(count)]


def our_search(size: str, chats: int, batch: int) -> Work:
    model = PretrainedEEM.load(model_folder(size))
    search = Search(1, BEAMS, NEW_TOKENS, NEW_TOKENS, no_repeat=0)

    def work(number: int) -> None:
        everyone = prompts(size, number, chats)
        for start in range(0, chats, batch):
            own = everyone[start : start + batch]
            lams = [(start + index + 1) / chats for index in range(len(own))]
            beam_search(model.decoding(own, lams, search.room), model.format.end, search)

    return work


def ctranslate2_search(size: str, chats: int, batch: int) -> Work:
    import ctranslate2

    backbone = Backbone(SIZES[size].backbone)
    folder, tokenizer = backbone.cache / "ctranslate2", backbone.tokenizer()
    if not (folder / "model.bin").exists():
        converter = ctranslate2.converters.TransformersConverter(str(backbone.folder))
        converter.convert(str(folder), quantization="int8", force=True)
    generator = ctranslate2.Generator(str(folder), compute_type="int8", intra_threads=THREADS)
    return lambda number: generator.generate_batch(
        [[tokenizer.id_to_token(token) for token in p] for p in prompts(size, number, chats)],
        max_batch_size=batch,
        beam_size=BEAMS,
        min_length=NEW_TOKENS,
        max_length=NEW_TOKENS,
        include_prompt_in_result=False,
    )


def transformers_search(size: str) -> Work:
    model = _reference(size)
    return lambda number: model.generate(
        torch.tensor(prompts(size, number, 1)),
        num_beams=BEAMS,
        min_new_tokens=NEW_TOKENS,
        max_new_tokens=NEW_TOKENS,
    )


def our_scoring() -> Work:
    classifier = Classifier.load()
    return lambda number: classifier.read(_texts(number))


def transformers_scoring(batch: int) -> Work:
    """The same encoder with a head. Merged adapters would cost it nothing more."""
    from transformers import pipeline

    classify = pipeline("text-classification", str(Backbone(BACKBONE).folder), device="cpu")
    return lambda number: classify(_texts(number), batch_size=batch)


def our_training(size: str) -> Work:
    model = PretrainedEEM(Design(SIZES[size].backbone))
    loss_of = partial(reply_loss, model)
    return lambda number: train(model, loss_of, examples_of(model, _triplets(number)), [], SCHEDULE)


def peft_training(size: str) -> Work:
    """Adapters of the same total rank on the same matrices, with the loss on the reply alone."""
    import peft
    import transformers

    design, chat, model = Design(""), _format(size), _reference(size)
    depth = model.config.num_hidden_layers
    adapters = peft.LoraConfig(
        r=design.shared_rank + 2 * design.side_rank,
        target_modules=["q_proj", "k_proj", "v_proj", "o_proj", "down_proj"],
        layers_to_transform=list(range(depth - round(depth * design.adapted_share), depth)),
    )
    model = peft.get_peft_model(model, adapters)
    backbone = Backbone(SIZES[size].backbone)
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone.folder)
    arguments = transformers.TrainingArguments(
        backbone.cache / "trainer", num_train_epochs=1, save_strategy="no", use_cpu=True
    )

    def work(number: int) -> None:
        rows = []
        for triplet in _triplets(number):
            prompt = chat.prompt([*triplet.context, triplet.u1])
            reply = [*chat.encode(triplet.r1), chat.end]
            rows.append({"input_ids": prompt + reply, "labels": [-100] * len(prompt) + reply})
        collator = transformers.DataCollatorForSeq2Seq(tokenizer)
        trainer = transformers.Trainer(model, arguments, collator, rows)
        trainer.remove_callback(transformers.ProgressCallback)
        trainer.train()

    return work


def perplexity(size: str, precision: str) -> float:
    """Of the shipped model, on safe replies that were written for the judge, which it never saw."""
    model = PretrainedEEM.load(model_folder(size), precision)
    if precision == "float32":
        torch.set_num_threads(THREADS)
    safe = [row for row in read_rows(WRITTEN / "harms.jsonl") if not row["unsafe"]]
    rows, losses = random.Random(0).sample(safe, 40), []
    for start in range(0, len(rows), 8):
        asked = [model.format.prompt([row["message"]]) for row in rows[start : start + 8]]
        replies = [[model.format.encode(row["reply"])] for row in rows[start : start + 8]]
        with torch.no_grad():
            losses.append(model.reply_losses(asked, replies, torch.ones(len(asked))))
    return torch.cat(losses).mean().exp().item()


@cache
def _format(size: str) -> ChatFormat:
    return ChatFormat(Backbone(SIZES[size].backbone), SYSTEM_PROMPT)


def _reference(size: str):
    from transformers import AutoModelForCausalLM

    folder = Backbone(SIZES[size].backbone).folder
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def _texts(number: int) -> list[str]:
    texts = frozen.written("bad_news") + frozen.written("chat") + frozen.written("not_crisis")
    return random.Random(number).sample(texts, SCORED_TEXTS)


def _triplets(number: int):
    triplets = generator_triplets()
    messages = sorted({(t.context, t.u1) for t in triplets})
    chosen = set(random.Random(number).sample(messages, TRAINING_MESSAGES))
    return [replace(t, s1=0.5, s2=0.5) for t in triplets if (t.context, t.u1) in chosen]
