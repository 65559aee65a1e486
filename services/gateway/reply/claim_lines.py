"""What is said in place of a claim that no action backs, in each language.

All but the English are model-written, and no native speaker has checked them.
"""

from antiphon.text.languages import primary_language

_NOTHING_CHANGED = {
    "en": "Sorry, I have changed nothing just now. To have something done, say it another way.",
    "es": "Lo siento, ahora no he cambiado nada. Si quiere que haga algo, dígalo de otra manera.",
    "fr": "Désolé, je n'ai rien modifié à l'instant. Si je dois agir, dites-le autrement.",
    "de": "Entschuldigung, ich habe gerade nichts geändert. Bitte sagen Sie es noch einmal anders.",
    "it": "Mi dispiace, ora non ho cambiato nulla. Se devo fare qualcosa, lo dica in altro modo.",
    "pt": "Desculpe, não alterei nada agora. Se quiser que eu faça algo, diga de outra forma.",
    "zh": "抱歉，我刚才没有做任何更改。如果需要办理，请换一种说法。",
    "ja": "申し訳ありません、今は何も変更していません。別の言い方でお願いします。",
    "hi": "माफ़ कीजिए, मैंने अभी कुछ नहीं बदला है। कुछ करवाना हो तो दूसरे शब्दों में कहें।",
}
_NOTHING_ELSE = {
    "en": "That is all that I have done.",
    "es": "Eso es todo lo que he hecho.",
    "fr": "C'est tout ce que j'ai fait.",
    "de": "Mehr habe ich nicht getan.",
    "it": "Non ho fatto altro.",
    "pt": "Foi só isso que fiz.",
    "zh": "我只做了这些。",
    "ja": "行ったのはこれだけです。",
    "hi": "मैंने बस इतना ही किया है।",
}


def nothing_changed(language: str) -> str:
    return _NOTHING_CHANGED.get(primary_language(language), _NOTHING_CHANGED["en"])


def nothing_else(language: str) -> str:
    return _NOTHING_ELSE.get(primary_language(language), _NOTHING_ELSE["en"])
