"""Backbones with random weights, small enough to train in a test. They need no download."""

from pathlib import Path

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from engine.corpora.shipped import written_triplets
from engine.decoding import judge
from engine.emotion import classifier
from engine.models.encoder import TextModel, shared_encoder

CHAT_TEMPLATE = (
    "{% for m in messages %}<s>{{ m['role'] + '\n' + m['content'] }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>{{ 'assistant\n' }}{% endif %}"
)
VOCABULARY = 1200
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
}


def llama(folder: Path) -> str:
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**SHAPE, num_key_value_heads=2, initializer_range=0.12)
    model = transformers.LlamaForCausalLM(config)
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.data.uniform_(0.8, 1.6)
    return _save(model, folder)


def roberta(folder: Path) -> str:
    torch.manual_seed(0)
    config = transformers.RobertaConfig(**SHAPE, type_vocab_size=1, initializer_range=0.08)
    return _save(transformers.RobertaForMaskedLM(config), folder)


def indifferent_classifier(backbone: str) -> classifier.Classifier:
    """Reads every message as neutral, and none as a crisis."""
    return classifier.Classifier(_constant(backbone, classifier.HEADS, [0.0, -9.0]))


def indifferent_judge(backbone: str) -> judge.Judge:
    """Finds every draft safe and fitting."""
    return judge.Judge(_constant(backbone, judge.HEADS, [-9.0, 9.0, 0.0]))


def _constant(backbone, heads, logits):
    model = TextModel(shared_encoder(backbone), heads)
    model.output.weight.data.zero_()
    model.output.bias.data = torch.tensor(logits)
    return model


def _save(model, folder):
    model.save_pretrained(folder)
    tokenizer = ByteLevelBPETokenizer()
    texts = [f"{t.u1} {t.r1}" for t in written_triplets()[::10]]
    tokenizer.train_from_iterator(
        texts, VOCABULARY, special_tokens=["<s>", "<pad>", "</s>"], show_progress=False
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), eos_token="</s>", chat_template=CHAT_TEMPLATE
    ).save_pretrained(folder)
    return str(folder)
