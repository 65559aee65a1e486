"""Which consonants a spelling could stand for, in English or in the languages it borrows from."""

import unicodedata

# A consonant, and the letters of which one is written wherever it is said: the v of Niamh is "mh".
_WRITTEN_WITH = {
    consonant: letters.split(",")
    for consonant, letters in map(
        str.split,
        """p p,b|b b,v|t t,d,z|d d,t|k c,k,q,x,g|ɡ g,x|f f,ph,gh,v,w|v v,w,f,bh,mh,ph|θ th,z,ll
        |ð th,dd,dh|s s,c,z,x|z z,s,x|ʃ s,ch,ci,ce,ti,x|ʒ s,z,j,g,r|h h,j,g,x|m m|n n|ŋ n|l l|ɹ r
        |w w,u,o,bh,mh,ł|j y,i,j,u,e,ll,gn,ñ|tʃ c,t,q,x,z|dʒ j,g,d,z,ch|x h,j,g""".split("|"),
    )
}


def unwritten(word: str) -> set[str]:
    """The consonants that no letter of `word` accounts for."""
    letters = word.casefold() + " " + unicodedata.normalize("NFD", word.casefold())
    return {c for c, ways in _WRITTEN_WITH.items() if not any(way in letters for way in ways)}
