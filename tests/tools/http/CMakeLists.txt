dumplens_test(http_test SOURCES access_test.cc LINKS dumplens_access)
