"""SIP messages, and how they get there: DNS, UDP, TCP and TLS, transactions and dialogs."""
