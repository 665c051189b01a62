dumplens_test(relay_test SOURCES hub_test.cc LINKS relay_hub)
