"""The prefixes of providers' tokens, as patterns, by the least number of characters that follow."""

PREFIXES = {
    10: r"[sr]k_(?:live|test|prod)_ FLW(?:SEC|PUB)K(?:_TEST)?- xox[a-z]- xoxe\.xox[bp]-",
    16: r"""sk- xapp- gh[pousr]_ github_pat_ hf_ gsk_ npm_ whsec_ sm_[aps]at_ NR(?:AK|II|JS)-
        gl(?:pat|dt|ft|ffct|soat|rt|cbt|imt|ptt|agent|oas)- GR1348941 LTAI sq0(?:atp|csp)-""",
    26: r"""A3- API- AIza GOCSPX- ya29\. AGE-SECRET-KEY-1 ATATT3 AKCp cmVmd ABSK bedrock-api-key-
        p8e- CLOJARS_ dapi do[opr]_v1_ dnkey- dp\.(?:pt|st|ct|sa)\. duffel_(?:live|test)_ dt0c01\.
        EZ[AT]K EAA[ACM] fo1_ fm[12][ar]?_ fio-u- glc_ glsa_ eyJrIjoi HRKU- api_org_ ico- ops_eyJ
        s-s4t2(?:ud|af)- lin_api_ (?:pub)?key-(?=[a-f\d]{32}) ntn_ secret_(?=[^\W_]{43}) sha256~
        pplx- pscale_(?:tkn|oauth|pw)_ PMAK- pnu_ pul- pypi-Ag rdme_ rubygems_ tk-us- xkeysib-
        sntry[su]_ shippo_(?:live|test)_ shp(?:at|ca|pa|ss)_ sq[upa]_ sgp_ tfp_ hv[sbr]\. AQVN
        SG\. [ps]k\.eyJ xai- r8_ nvapi- tskey- dckr_pat_ sbp_ ZXlK v1\.0-(?=[a-f\d]{24}-)
        (?:live|test)_(?:pub_)?(?=[a-f\d]{31}) access-(?:sandbox|development|production)-""",
    60: r"sl\. t1\. [ps]at\. pat(?=[^\W_]{14}\.) A{22}(?=[^A])",
}
