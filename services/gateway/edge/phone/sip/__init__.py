"""SIP, on aiosipua, aiortp and libsrtp. This folder has the calls and the trunk.

The first two give the messages, dialogs, SDP, digests, RTP and concealment. Their own user agents,
sessions and TCP are not used: those send nothing twice, take a repeated INVITE for a new call, know
no INFO, late offer or TLS, answer one challenge only, and keep any number of connections for ever.
"""
