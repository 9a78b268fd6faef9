"""How often is a private sentence kept private, and an everyday one shared?

python -m benchmarks.privacy
"""

import tomllib
from pathlib import Path

from byname.configs.language import load_language
from byname.configs.settings import load_settings
from byname.models.loading import Loader
from byname.processes.management.privacy import Classifier

if __name__ == "__main__":
    language = load_language("en")
    classifier = Classifier(Loader(load_settings()).embedder(), language)
    labelled = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for audience, texts in labelled.items():
        right = sum(classifier.audience(t, language.sentences(t)) == audience for t in texts)
        print(f"{audience}: {right} of {len(texts)}")
