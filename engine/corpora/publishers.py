"""What `eem data fetch` gets, and from where. docs/corpora.md says where each hash comes from."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.corpora import native

_GITHUB = "https://raw.githubusercontent.com"
_TOPICAL = f"{_GITHUB}/alexa/Topical-Chat/7c939229cbcf6f55f6977b341a5a2f2fe982d53f/conversations"
_CASINO = f"{_GITHUB}/kushalchawla/CaSiNo/0d62bdb2fcda02681313eb443168225f5cc9b5a5/data/split"
_TOPICAL_HASHES = {
    "train": "39a079d8464ea5f44f0fd78dbc85fd4eed96303347cbf4f9301f823e3c0f437f",
    "valid_freq": "d14e8bde94fa5556d4aad8fd3fb666df674e4fef8b4193c8c3c06c72822a366b",
    "valid_rare": "b0f3c59584ea4ed61e368dc94feade6ba499a207a6437573b028d1f3ff918714",
    "test_freq": "3c65693d59e40a1fb58ead35dcfe85fbcc88ea93a4d74557df620996f72c8f08",
    "test_rare": "4f21a18be16e310840280678e7bb4646852573b239b69183ddf8898f40119567",
}


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str | None = None
    # Where the address does not end in a telling one.
    own_name: str | None = None

    @property
    def name(self) -> str:
        return self.own_name or self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Publication:
    credit: str
    licence: str
    downloads: tuple[Download, ...]


@dataclass(frozen=True)
class Dialogues(Publication):
    read: Callable[[native.Files], native.Conversations]
    # For a tar archive: a pattern that finds the paths to read.
    members: str | None = None


@dataclass(frozen=True)
class Lexicon(Publication):
    """One CSV file in a zip."""

    filename: str
    sha256: str


PUBLICATIONS: dict[str, Dialogues | Lexicon] = {
    "empatheticdialogues": Dialogues(
        "Rashkin et al. 2019",
        "CC BY 4.0 in ParlAI, CC BY-NC 4.0 in its own repository",
        (
            Download(
                "https://dl.fbaipublicfiles.com/parlai/empatheticdialogues/"
                "empatheticdialogues.tar.gz",
                "56f234d77b7dd1f005fd365bb17769cfe346c3c84295b69bc069c8ccb83be03d",
            ),
        ),
        native.empatheticdialogues,
        r"(^|/)(train|valid|test)\.csv$",
    ),
    "personachat": Dialogues(
        "Zhang et al. 2018",
        "CC BY 4.0",
        (
            Download(
                "http://parl.ai/downloads/convai2/convai2_fix_723.tgz",
                "d0ae89defe2fd0b0a4221eaa642a457d7d40cef475f54798119c7f3b8dd9361d",
            ),
        ),
        native.personachat,
        r"(^|/)(train|valid)_self_original_no_cands\.txt$",
    ),
    "topicalchat": Dialogues(
        "Gopalakrishnan et al. 2019",
        "CDLA-Sharing 1.0",
        tuple(Download(f"{_TOPICAL}/{name}.json", own) for name, own in _TOPICAL_HASHES.items()),
        native.topicalchat,
    ),
    "chitchat": Dialogues(
        "Myers, Etchart and Fulda 2020",
        "MIT",
        (
            Download(
                f"{_GITHUB}/BYU-PCCL/chitchat-dataset/master/chitchat_dataset/dataset.json",
                "d2a5d0bf6acf354fef51f3af39cbece2220d3b8f6086b658c3d335105798312a",
            ),
        ),
        native.chitchat,
    ),
    "casino": Dialogues(
        "Chawla et al. 2021",
        "CC BY 4.0",
        tuple(Download(f"{_CASINO}/casino_{split}.json") for split in ("train", "valid", "test")),
        native.casino,
    ),
    "selfdialogue": Dialogues(
        "Fainberg et al. 2018",
        "BSD 3-Clause",
        (
            Download(
                "https://github.com/jfainberg/self_dialogue_corpus/tarball/master",
                own_name="self_dialogue_corpus.tar.gz",
            ),
        ),
        native.selfdialogue,
        r"/(corpus/.*\.csv|blocked_workers\.txt)$",
    ),
    "ubuntu_irc": Dialogues(
        "Kummerfeld et al. 2019",
        "CC BY 4.0",
        (
            Download(
                "https://github.com/jkkummerfeld/irc-disentanglement/tarball/fd379e9",
                "e5232a65f5e97805a366a19b4c0b127dfcf91981a8681b33855bfb6c72706c2f",
                "irc-disentanglement.tar.gz",
            ),
        ),
        native.ubuntu_irc,
        r"/data/(train|dev|test)/[^/]*\.(raw|annotation)\.txt$",
    ),
    "warriner": Lexicon(
        "Warriner, Kuperman and Brysbaert 2013",
        "reported as CC BY-NC-ND 3.0: do not pass it on",
        (
            Download(
                "https://static-content.springer.com/esm/art%3A10.3758%2Fs13428-012-0314-x/"
                "MediaObjects/13428_2012_314_MOESM1_ESM.zip"
            ),
        ),
        "BRM-emot-submit.csv",
        "85f6d7e35069b0eff3d9d88c4dbe08e6ae7dbdb81eac64be3f89ed0f5079d8e3",
    ),
}
