"""The few sentences that the agent says in words of its own, in each language.

All but the English are model-written, and no native speaker has checked them.
"""

from dataclasses import dataclass

from antiphon.core.settings import GatewaySettings
from antiphon.text.languages import primary_language


@dataclass(frozen=True)
class Lines:
    apology: str
    not_heard: str
    # Of a tool. The last three have a place for its query.
    action_unconfirmed: str
    action_failed: str
    nothing_found: str
    look_up_slow: str
    look_up_failed: str
    # In place of a claim that no action backs, and after the part of a request that was done.
    nothing_changed: str
    nothing_else: str
    greeting: str  # on a phone, where whoever picks up speaks first


_DEFAULTS = GatewaySettings()
_LINES = {
    "en": Lines(
        _DEFAULTS.apology,
        _DEFAULTS.not_heard,
        "Sorry, I could not confirm that it worked.",
        "Sorry, that did not work.",
        'I found nothing for "{}".',
        'Sorry, my look-up of "{}" took too long.',
        'Sorry, my look-up of "{}" failed.',
        "Sorry, I have changed nothing just now. To have something done, say it another way.",
        "That is all that I have done.",
        "Hello, how can I help you?",
    ),
    "es": Lines(
        "Lo siento, ha habido un problema. Por favor, inténtelo de nuevo.",
        "Lo siento, no he podido oírle. Por favor, repítalo en un momento.",
        "Lo siento, no he podido confirmar que haya funcionado.",
        "Lo siento, eso no ha funcionado.",
        'No he encontrado nada sobre "{}".',
        'Lo siento, la búsqueda de "{}" ha tardado demasiado.',
        'Lo siento, la búsqueda de "{}" ha fallado.',
        "Lo siento, ahora no he cambiado nada. Si quiere que haga algo, dígalo de otra manera.",
        "Eso es todo lo que he hecho.",
        "Hola, ¿en qué puedo ayudarle?",
    ),
    "fr": Lines(
        "Désolé, un problème est survenu de mon côté. Veuillez réessayer.",
        "Désolé, je n'ai pas pu vous entendre. Veuillez répéter dans un instant.",
        "Désolé, je n'ai pas pu confirmer que cela a fonctionné.",
        "Désolé, cela n'a pas fonctionné.",
        'Je n\'ai rien trouvé pour "{}".',
        'Désolé, la recherche de "{}" a pris trop de temps.',
        'Désolé, la recherche de "{}" a échoué.',
        "Désolé, je n'ai rien modifié à l'instant. Si je dois agir, dites-le autrement.",
        "C'est tout ce que j'ai fait.",
        "Bonjour, comment puis-je vous aider ?",
    ),
    "de": Lines(
        "Entschuldigung, bei mir ist etwas schiefgegangen. Bitte versuchen Sie es noch einmal.",
        "Entschuldigung, ich konnte Sie nicht hören. Bitte wiederholen Sie es gleich noch einmal.",
        "Entschuldigung, ich konnte nicht bestätigen, dass es geklappt hat.",
        "Entschuldigung, das hat nicht geklappt.",
        'Zu "{}" habe ich nichts gefunden.',
        'Entschuldigung, die Suche nach "{}" hat zu lange gedauert.',
        'Entschuldigung, die Suche nach "{}" ist fehlgeschlagen.',
        "Entschuldigung, ich habe gerade nichts geändert. Bitte sagen Sie es noch einmal anders.",
        "Mehr habe ich nicht getan.",
        "Guten Tag, wie kann ich Ihnen helfen?",
    ),
    "it": Lines(
        "Mi dispiace, si è verificato un problema. Per favore, riprovi.",
        "Mi dispiace, non ho sentito. Per favore, ripeta tra un momento.",
        "Mi dispiace, non ho potuto confermare che abbia funzionato.",
        "Mi dispiace, non ha funzionato.",
        'Non ho trovato nulla per "{}".',
        'Mi dispiace, la ricerca di "{}" ha richiesto troppo tempo.',
        'Mi dispiace, la ricerca di "{}" non è riuscita.',
        "Mi dispiace, ora non ho cambiato nulla. Se devo fare qualcosa, lo dica in altro modo.",
        "Non ho fatto altro.",
        "Buongiorno, come posso aiutarla?",
    ),
    "pt": Lines(
        "Desculpe, ocorreu um problema do meu lado. Por favor, tente novamente.",
        "Desculpe, não consegui ouvir. Por favor, repita daqui a pouco.",
        "Desculpe, não consegui confirmar se funcionou.",
        "Desculpe, isso não funcionou.",
        'Não encontrei nada sobre "{}".',
        'Desculpe, a pesquisa por "{}" demorou demais.',
        'Desculpe, a pesquisa por "{}" falhou.',
        "Desculpe, não alterei nada agora. Se quiser que eu faça algo, diga de outra forma.",
        "Foi só isso que fiz.",
        "Olá, como posso ajudar?",
    ),
    "zh": Lines(
        "抱歉，我这边出了点问题。请再试一次。",
        "抱歉，我没有听到。请稍后再说一遍。",
        "抱歉，我无法确认是否成功。",
        "抱歉，操作没有成功。",
        "我没有找到关于“{}”的信息。",
        "抱歉，查询“{}”超时了。",
        "抱歉，查询“{}”失败了。",
        "抱歉，我刚才没有做任何更改。如果需要办理，请换一种说法。",
        "我只做了这些。",
        "您好，请问有什么可以帮您？",
    ),
    "ja": Lines(
        "申し訳ありません、問題が発生しました。もう一度お試しください。",
        "申し訳ありません、聞き取れませんでした。少ししてから、もう一度お話しください。",
        "申し訳ありません、完了したかどうか確認できませんでした。",
        "申し訳ありません、うまくいきませんでした。",
        "「{}」については何も見つかりませんでした。",
        "申し訳ありません、「{}」の検索に時間がかかりすぎました。",
        "申し訳ありません、「{}」の検索に失敗しました。",
        "申し訳ありません、今は何も変更していません。別の言い方でお願いします。",
        "行ったのはこれだけです。",
        "お電話ありがとうございます。ご用件をどうぞ。",
    ),
    "hi": Lines(
        "माफ़ कीजिए, मेरी तरफ़ से कुछ गड़बड़ हो गई। कृपया फिर से कोशिश करें।",
        "माफ़ कीजिए, मुझे सुनाई नहीं दिया। कृपया थोड़ी देर में फिर से बोलें।",
        "माफ़ कीजिए, इसकी पुष्टि नहीं हो सकी कि काम हुआ या नहीं।",
        "माफ़ कीजिए, यह नहीं हो पाया।",
        '"{}" के बारे में कुछ नहीं मिला।',
        'माफ़ कीजिए, "{}" की खोज में बहुत समय लग गया।',
        'माफ़ कीजिए, "{}" की खोज नहीं हो पाई।',
        "माफ़ कीजिए, मैंने अभी कुछ नहीं बदला है। कुछ करवाना हो तो दूसरे शब्दों में कहें।",
        "मैंने बस इतना ही किया है।",
        "नमस्ते, मैं आपकी क्या मदद कर सकती हूँ?",
    ),
}


@dataclass(frozen=True)
class TransferLines:
    """To the desk, in a warm transfer."""

    opening: str
    quote: str  # with a place for the caller's words
    question: str
    joining: str
    declined: str
    caller_left: str


_TRANSFER_LINES = {
    "en": TransferLines(
        "I have a caller for you.",
        "They said: {}",
        "Will you take the call? Say yes or press 1.",
        "Here they are.",
        "All right, I will tell them.",
        "Sorry, the caller has gone.",
    ),
    "es": TransferLines(
        "Tengo una llamada para usted.",
        "La persona ha dicho: {}",
        "¿Acepta la llamada? Diga sí o pulse 1.",
        "Se la paso.",
        "De acuerdo, se lo diré.",
        "Lo siento, la persona ha colgado.",
    ),
    "fr": TransferLines(
        "J'ai un appel pour vous.",
        "La personne a dit : {}",
        "Prenez-vous l'appel ? Dites oui ou tapez 1.",
        "Je vous la passe.",
        "D'accord, je le lui dis.",
        "Désolé, la personne a raccroché.",
    ),
    "de": TransferLines(
        "Ich habe einen Anruf für Sie.",
        "Die Person sagte: {}",
        "Nehmen Sie den Anruf an? Sagen Sie ja, oder drücken Sie die 1.",
        "Ich verbinde.",
        "In Ordnung, ich richte es aus.",
        "Entschuldigung, die Person hat aufgelegt.",
    ),
    "it": TransferLines(
        "Ho una chiamata per lei.",
        "La persona ha detto: {}",
        "Accetta la chiamata? Dica sì o prema 1.",
        "Gliela passo.",
        "Va bene, riferisco.",
        "Mi dispiace, la persona ha riagganciato.",
    ),
    "pt": TransferLines(
        "Tenho uma ligação para você.",
        "A pessoa disse: {}",
        "Aceita a ligação? Diga sim ou tecle 1.",
        "Vou transferir.",
        "Tudo bem, vou avisar.",
        "Desculpe, a pessoa desligou.",
    ),
    "zh": TransferLines(
        "有一位来电者找您。",
        "对方说：{}",
        "您要接听吗？请说好的，或者按1。",
        "现在为您接通。",
        "好的，我会转告。",
        "抱歉，对方已经挂断了。",
    ),
    "ja": TransferLines(
        "お電話が入っています。",
        "ご用件は次のとおりです。{}",
        "お受けになりますか？はいと言うか、1を押してください。",
        "おつなぎします。",
        "承知しました。そのようにお伝えします。",
        "申し訳ありません、お電話が切れました。",
    ),
    "hi": TransferLines(
        "आपके लिए एक कॉल है।",
        "उन्होंने कहा: {}",
        "क्या आप कॉल लेंगे? हाँ कहें या 1 दबाएँ।",
        "कॉल जोड़ी जा रही है।",
        "ठीक है, उन्हें बता दिया जाएगा।",
        "माफ़ कीजिए, उन्होंने फ़ोन रख दिया है।",
    ),
}


def transfer_lines_in(language: str) -> TransferLines:
    return _TRANSFER_LINES.get(primary_language(language), _TRANSFER_LINES["en"])


def lines_in(language: str) -> Lines:
    return _LINES.get(primary_language(language), _LINES["en"])


def _line(settings: GatewaySettings, name: str, language: str) -> str:
    """The operator's for this language, else theirs for all, else the built-in one."""
    own: dict[str, str] = getattr(settings, f"{name}_in")
    by_code = {primary_language(tag): line for tag, line in own.items()}
    general: str = getattr(settings, name)
    if general == getattr(_DEFAULTS, name):
        general = getattr(lines_in(language), name)
    return by_code.get(primary_language(language), general).strip()


def apology_in(settings: GatewaySettings, language: str = "en") -> str:
    return _line(settings, "apology", language)


def not_heard_in(settings: GatewaySettings, language: str = "en") -> str:
    return _line(settings, "not_heard", language)


def nothing_found(query: str, language: str = "en") -> str:
    return lines_in(language).nothing_found.format(query)


def tool_failure(query: str, acts: bool, timed_out: bool, language: str = "en") -> str:
    lines = lines_in(language)
    if acts:
        return lines.action_unconfirmed if timed_out else lines.action_failed
    return (lines.look_up_slow if timed_out else lines.look_up_failed).format(query)
