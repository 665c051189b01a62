dumplens_proto(live_proto FILES debugger.proto relay.proto)
