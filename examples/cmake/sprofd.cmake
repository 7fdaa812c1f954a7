# sprofd_use_profile(PATH) builds the C and C++ of this folder, and of those added after it, with
# the profile at PATH if that exists. The compiler is clang.
function(sprofd_use_profile path)
    # The glob notices when the profile comes or goes, and configure_file when it changes.
    file(GLOB profile CONFIGURE_DEPENDS ${path})

    # A copy that is named after its content puts each change into the flags.
    set(copy)
    if(profile)
        file(SHA1 ${profile} hash)
        set(copy ${CMAKE_BINARY_DIR}/sprofd/${hash}.prof)
        configure_file(${profile} ${copy} COPYONLY)
    endif()

    execute_process(COMMAND sprofd flags ${copy} OUTPUT_VARIABLE flags
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} ${flags}" PARENT_SCOPE)
    set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${flags}" PARENT_SCOPE)
endfunction()
