dumplens_library(live SMALL USES dump watch LINKS live_proto)
