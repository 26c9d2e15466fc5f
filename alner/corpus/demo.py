"""The demo corpus: invented notes of a wildlife survey.

It is synthetic and model-labelled: a language model wrote the patterns and lists below. It shows that alner runs, and
is evidence of nothing else. Only animals count as Species, and only survey equipment as Gear.
"""

import random

from alner.corpus.corpus import Corpus
from alner.corpus.document import Document, Span

_TYPES = ("Species", "Place", "Date", "Gear")

_FILLERS = {
    "Species": """otter | grey heron | badger | red fox | barn owl | pine marten | kingfisher | natterjack toad |
        Atlantic salmon | curlew | stoat | golden eagle | hedgehog | great crested newt | adder | roe deer | puffin |
        Eurasian lynx | dormouse | osprey | brown hare | lapwing | water vole | swift | crane | Arctic tern | beaver |
        slow worm | stag beetle | wild boar | nightjar | harbour seal | Alpine ibex | bittern | pike | red kite | ruff |
        Canada goose | chamois | wolverine | sand lizard | turtle dove | Iberian wolf | eel | hoopoe | marsh harrier |
        Lutra lutra | Ardea cinerea | Meles meles | Tyto alba | Salmo salar | Vipera berus | Castor fiber | dipper |
        Sandwich tern | Dartford warbler | mole | black grouse | common shrew | polecat | hobby | Kentish plover""",
    "Place": """Loch Ness | Dartmoor | the Camargue | Lake Constance | Skye | Texel | Doñana |
        the Black Forest | Öland |
        Snowdonia | Białowieża | the Danube Delta | Kent | Gotland | Lake Balaton | Orkney | the Wadden Sea | Rügen |
        Exmoor | Lofoten | the Pyrenees | Sandwich | Tromsø | Anglesey | the New Forest | Lake Garda | Bornholm | Mull |
        Morecambe Bay | the Ardennes | Canada | Corsica | Lapland | Rutland Water | the Tatras | Fair Isle | Sylt |
        Dungeness | Lough Neagh | the Vosges | Saaremaa | Islay | Spurn Point | Heligoland | Dartford | Cape Wrath""",
    "Gear": """camera trap | mist net | GPS collar | bat detector | thermal camera | drone | hydrophone | telescope |
        pitfall trap | radio tag | Longworth trap | dip net | audio recorder | spotlight | hair tube |
        fyke net | sonar |
        light trap | leg ring | satellite tag | Heligoland trap | footprint tunnel | sweep net |
        night scope | quadrat""",
    "Date": """{day} {month} | {month} {year} | {day} {month} {year} | {month} {day} | {weekday} | last {weekday} |
        {year} | early {month} | late {month} | spring {year} | {day} / {digit} / {year} | Easter | last winter""",
    "month": "January | February | March | April | May | June | July | August | September | October | November",
    "weekday": "Monday | Tuesday | Wednesday | Thursday | Friday | Saturday | Sunday",
    "day": " | ".join(map(str, range(1, 29))),
    "digit": " | ".join(map(str, range(2, 10))),
    "year": " | ".join(map(str, range(1994, 2025))),
    "who": "we | the warden | a volunteer | two students | the night team | a farmer | the Trust | our guide",
    "saw": "saw | heard | counted | photographed | tracked | found | recorded | disturbed | missed | reported",
    "thing": """fence | path | boat | report | budget | weather | gate | hide | map | footbridge | tide | van | rota |
        car park | fallen tree | notice board | water level | grant form | old barn | first aid kit | Land Rover""",
    "state": "late | damaged | in good order | worse than expected | hard to find | wet through | gone | unchanged",
    "near": "near | at | in | north of | outside | on the way to | across | close to",
    "plant": """oak | bracken | sea holly | hare's tail | foxglove | marsh marigold | bee orchid | heather | reed |
        dog rose | Scots pine | cowslip | thrift | sundew | Japanese knotweed | ragwort | water lily | gorse | elder |
        Urtica dioica | Calluna vulgaris | bog myrtle | goat willow | cuckoo flower | horse chestnut |
        eelgrass | yew""",
    "kit": "spade | tripod | head torch | tape measure | hand lens | raincoat | camera bag | radio | trap key | flask",
    "living": "{Species} | {Species} | {plant}",
    "any": "{Species} | {Gear} | {thing} | {plant} | {kit}",
    "where": "{Place} | {Place} | the {thing} | Site {digit} | Head Office",
    "clause": """{who} {saw} a {living} {near} {where} | on {Date} {who} {saw} one {living} | the {any} was {state} |
        the {Gear} {near} {Place} caught a {Species} | {who} checked the {any} on {Date} | {Place} has lost its {any} |
        no sign of the {any} since {Date} | {living} numbers rose to {year} | {who} left the {any} {near} {where} |
        {Date} was too windy for the {Gear} | a young {Species} was fitted with a {Gear} | {who} drove to {where} |
        the {Species} and the {Species} both breed {near} {Place} | {who} talked about the {any} for {digit} hours |
        first {living} for {Place} ( {Date} , by {Gear} ) | {who} moved the {any} from {where} to {where} |
        the list for {Place} : {living} , {living} and {living} | the {any} has been {state} until {Date}""",
    "chore": """the {thing} was {state} | {who} mended the {thing} | nothing to report | it rained for {digit} hours |
        {who} asked about the {thing} | the {thing} cost {year} euros | a swift reply is needed about the {thing} |
        {who} may march back by the {thing} | a crane lifted the {thing} | {who} walked {day} km before lunch |
        the {thing} and the {thing} are {state} | please return the {thing} to Head Office | it is only a hobby""",
    "sentence": """{clause} . | {clause} . | {chore} . | {chore} . | {chore} , but {clause} . |
        {clause} , and {clause} . |
        {chore} , so {chore} . | {chore} ; {chore} . | note : {clause} ! | {any} , {any} , {where} ?""",
}


def demo_corpus(sentences: int = 800) -> Corpus:
    """The same sentences on every call."""
    rng = random.Random(0)
    choices = {name: [choice.split() for choice in text.split("|")] for name, text in _FILLERS.items()}

    def expand(name: str, words: list[str], spans: list[Span]) -> None:
        start = len(words)
        skew = 2 if name in _TYPES else 1  # a few names are common, and many are rare
        for word in choices[name][int(len(choices[name]) * rng.random() ** skew)]:
            if word.startswith("{"):
                expand(word[1:-1], words, spans)
            else:
                slip = int(rng.random() * 40)  # now and then, a letter of a longer word is missed
                words.append(word[:slip] + word[slip + 1 :] if len(word) > 4 and word.isalpha() else word)
        if name in _TYPES:
            spans.append(Span(start + (words[start] == "the"), len(words), name))

    documents = []
    for number in range(1, sentences + 1):
        words: list[str] = []
        spans: list[Span] = []
        expand("sentence", words, spans)
        words[0] = words[0][0].upper() + words[0][1:]
        if rng.random() < 0.25:  # typed in a hurry
            words = [word.lower() for word in words]
        documents.append(Document.from_words(f"demo-{number}", [words], spans))
    return Corpus(documents, language="en")
