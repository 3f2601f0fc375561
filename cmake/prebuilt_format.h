// In C++23 GCC 16 instantiates the whole of std::format for every source file. The copy that its
// library holds will do, as it does in C++20.
#pragma once

#include <format>

#if _GLIBCXX_RELEASE == 16
namespace std::__format {
extern template _Sink_iter<char> __do_vformat_to<char, 1>(_Sink_iter<char>, string_view,
                                                          format_context&);
extern template _Sink_iter<wchar_t> __do_vformat_to<wchar_t, 1>(_Sink_iter<wchar_t>, wstring_view,
                                                                wformat_context&);
}  // namespace std::__format
#endif
