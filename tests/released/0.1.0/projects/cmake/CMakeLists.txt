# Generates two specialisations of a kernel at build time: cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(peaks C)

find_package(foldc 0.1 REQUIRED)
find_package(OpenMP)

add_executable(peaks main.c)
foldc_add_kernel(peaks peak.fold)
foldc_add_kernel(peaks peak.fold NAME peak3 DEFINE K=3)
if(OpenMP_C_FOUND)
    target_link_libraries(peaks PRIVATE OpenMP::OpenMP_C)
endif()
