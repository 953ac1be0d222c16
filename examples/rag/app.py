"""A help desk for a bike-hire scheme: word matching finds pages, and the best sentence answers."""

import json
import re
from collections import Counter
from pathlib import Path

from sureval import Passage, Retrieval, rag_system

CORPUS = Path(__file__).parent / "data" / "corpus.jsonl"
COMMON = re.compile(r"a|an|and|are|at|can|do|does|for|how|i|if|in|is|it|my|of|on|the|to|what|when")


def words(text):
    found = re.findall(r"\w+", text.lower())
    return [word.removesuffix("s") for word in found if not COMMON.fullmatch(word)]


def sentences(text):
    return re.split(r"(?<=\.) ", text)


def overlap(question, sentence):
    return len(set(words(question)) & set(words(sentence)))


@rag_system(name="help-desk", depth=8, top_k=1, token_budget=120, index_version="1")
class HelpDesk:
    def __init__(self):
        self.pages = [json.loads(line) for line in CORPUS.read_text("utf-8").splitlines()]
        self.counts = [Counter(words(page["text"])) for page in self.pages]

    def retrieve(self, input, depth):
        # Every mention counts in full, so a page that repeats one word beats a better one.
        asked = set(words(input["question"]))
        scores = [sum(counts[word] for word in asked) for counts in self.counts]
        found = [
            Passage(doc_id=page["id"], text=page["text"], score=score)
            for page, score in zip(self.pages, scores, strict=True)
            if score
        ]
        found.sort(key=lambda passage: -passage.score)
        return Retrieval(depth=depth, candidates=found[:depth])

    def count_tokens(self, passage):
        return len(passage.text.split())

    def generate(self, input, context):
        quotes = [(text, page.doc_id) for page in context for text in sentences(page.text)]
        if not quotes:
            return {"answer": "I do not know.", "citations": []}
        answer, source = max(quotes, key=lambda quote: overlap(input["question"], quote[0]))
        return {"answer": answer, "citations": [source]}


def rerank(input, passages):
    """Puts first the page that has the best single sentence."""

    def best(passage):
        return max(overlap(input["question"], text) for text in sentences(passage.text))

    return sorted(passages, key=best, reverse=True)
