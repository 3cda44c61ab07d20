"""Prints token_ids.json: the ids that the starter's original tokenizer gives.

    pip install 'tokenizers==0.22.*' && python token_ids.py PATH/TO/tokenizer.json
"""
import json
import sys

from tokenizers import Tokenizer

TEXTS = [
    "In 2024, 1234567 items cost $3.14159 each; call 555-0100 or 0x1F3A9.",
    "x1  22   333\n4444\t55555 ½ ² ٣",
    "def f(x: int) -> list[int]:\n    return [x**2 for _ in range(100)]  # squares\n\n\tif (a<<=2 && b!=c) { y+=1; }\r\n",
    "Hi 😀 👩‍👩‍👧‍👦 🇵🇹 ✨!! 👍🏽",
    "It's they'RE we'll — “naïve” café, 你好世界, Привет,   spaces   ",
    "<|im_start|>user\nHello<|im_end|>\n",
]

tokenizer = Tokenizer.from_file(sys.argv[1])
rows = (json.dumps({"text": text, "ids": tokenizer.encode(text).ids}, ensure_ascii=False) for text in TEXTS)
print("[\n" + ",\n".join(rows) + "\n]")
