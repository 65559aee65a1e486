"""SIP over UDP, on aiosipua and aiortp.

They give the messages, dialogs, SDP, digests, RTP and concealment. Their own user agents and
sessions are not used: those send nothing twice, take a repeated INVITE for a new call, know no INFO
or late offer, answer one challenge only, and play out only packets of 20 ms.
"""
