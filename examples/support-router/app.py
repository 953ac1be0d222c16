"""Two versions of a router that sends a support ticket to one of five queues."""

import re

KEYWORDS = {
    "billing": "invoice payment rechnung zahlung abbuchung gebühr factura pago facture paiement",
    "shipping": "parcel delivery shipping paket liefer versand sendung paquete envío colis "
    "livraison",
    "returns": "return refund retoure erstattung umtausch rückgabe garantie reembolso devolución "
    "retour remboursement",
    "account": "password account passwort konto anmeld profil contraseña cuenta compte",
    "technical": "error crash app fehler webseite abstürze aplicación erreur",
}
MORE_KEYWORDS = {
    "billing": "charged fee discount subscription pay receipt money rabatt cobrado cargo descuento "
    "precio pagar recibo dinero débité prélèvement réduction prix payer frais euros",
    "shipping": "tracking courier ship delivered arrived package lieferung seguimiento entrega "
    "repartidor entregado llegado suivi livreur expédiez livré arrivé relais",
    "returns": "replacement exchange swap warranty returned damaged umtauschen devolver rota talla "
    "garantía defectuoso retourner cassé échanger défectueux renvoyer",
    "account": "profile locked login accounts newsletter verification username anmeldung perfil "
    "sesión usuario bloqueado boletín verificación cuentas passe connecter identifiant accès "
    "vérification comptes",
    "technical": "crashes browser freezes button page notifications bug navegador colgado botón "
    "actualización página notificaciones application navigateur fige site bouton menu",
}


def route_v1(ticket: str) -> dict:
    """Look for each keyword anywhere in the text, so "app" also matches "appliquée"."""
    text = ticket.lower()
    return best({q: [w for w in words.split() if w in text] for q, words in KEYWORDS.items()})


def route_v2(ticket: str) -> dict:
    """Know more keywords, and match whole words only."""
    words = re.findall(r"\w+", ticket.lower())
    known = {q: f"{KEYWORDS[q]} {MORE_KEYWORDS[q]}".split() for q in KEYWORDS}
    return best({q: [w for w in words if w in keywords] for q, keywords in known.items()})


def best(matches: dict[str, list[str]]) -> dict:
    queue = max(matches, key=lambda name: len(matches[name]))
    return {"queue": queue if matches[queue] else "unsorted", "keywords": matches[queue]}
