settle_module(server settle_protocol settle_loop PkgConfig::event)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/../engine/CMakeLists.txt)
  target_link_libraries(settle_server PUBLIC settle_engine)
endif()
