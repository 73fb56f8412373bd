project('zydis', 'c', version: '4.0.0', license: 'MIT',
  default_options: ['warning_level=0', 'werror=false'])

# The decoder alone, which needs only the headers of Zycore.
meson.get_compiler('c').has_header('Zycore/Types.h', required: true)
defines = ['-DZYDIS_STATIC_BUILD', '-DZYDIS_DISABLE_ENCODER', '-DZYDIS_DISABLE_FORMATTER']
zydis = static_library('zydis',
  'src/Decoder.c', 'src/DecoderData.c', 'src/Register.c', 'src/SharedData.c', 'src/Utils.c',
  include_directories: ['include', 'src'], c_args: defines)

zydis_dep = declare_dependency(link_with: zydis, compile_args: defines,
  include_directories: include_directories('include', is_system: true))
