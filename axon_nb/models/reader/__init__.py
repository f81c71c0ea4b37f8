"""Answering by reading: a value is a span of the text, or a claim that the text entails, or there is none."""

READER = "deepset/roberta-base-squad2"
ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
VERSION = 4  # raise it when a change here alters answers, so that recorded replies are not reused
