set(SETTLE_NODE_MODULES /usr/share/nodejs CACHE PATH "The folder that holds react and react-dom")
find_program(SETTLE_ESBUILD esbuild)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

if(SETTLE_ESBUILD AND EXISTS ${SETTLE_NODE_MODULES}/react-dom/client.js)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
  # esbuild is not given tsconfig.json, whose paths lead to types and not to code.
  add_custom_command(
    OUTPUT files.c DEPENDS ${sources} embed.cmake VERBATIM COMMENT "Bundling the dashboard"
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${SETTLE_NODE_MODULES}
            ${SETTLE_ESBUILD} ${here}/src/main.tsx --bundle --minify --target=es2020 --jsx=automatic
            --tsconfig=bundle.json --log-level=warning --outdir=bundle
            "--define:process.env.NODE_ENV=\"production\""
    COMMAND ${CMAKE_COMMAND} -E copy ${here}/src/index.html ${here}/src/icon.svg bundle
    COMMAND ${CMAKE_COMMAND} -DFOLDER=bundle -P ${here}/embed.cmake)
  file(CONFIGURE OUTPUT bundle.json CONTENT "{}")
else()
  message(NOTICE "The dashboard is left out: it needs esbuild, and react and react-dom in "
                 "${SETTLE_NODE_MODULES}. On Debian: apt install esbuild node-react node-react-dom")
  add_custom_command(OUTPUT files.c DEPENDS embed.cmake
                     COMMAND ${CMAKE_COMMAND} -P ${here}/embed.cmake)
endif()

add_library(settle_dashboard STATIC files.c)
target_include_directories(settle_dashboard PUBLIC ${here}/..)
